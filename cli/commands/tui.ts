import type { Command } from 'commander';
import { usageError } from '../exit-codes.ts';
import type { Session } from '../session.ts';

export function tuiCommand(program: Command, session: Session): void {
  program
    .command('tui')
    .description('look around, ask and review on one screen, which updates live')
    .action(async () => {
      session.refuseInRepl('"memory tui"');
      if (!process.stdin.isTTY || !process.stdout.isTTY || session.wantsJson() || process.env.TERM === 'dumb')
        throw usageError(
          'The TUI needs a terminal, and gives no JSON. In a script, use "memory status" or "memory list".',
        );
      // Where CI is set, Ink draws only its last frame.
      process.env.CI = 'false';
      session.exitsOnFailure = true;
      await (await import('../tui/main.tsx')).runTui(await session.project());
    });
}
