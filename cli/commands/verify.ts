import type { Command } from 'commander';
import type { Session } from '../session.ts';

export function verifyCommands(program: Command, session: Session): void {
  program
    .command('verify')
    .description('check memories against the code here, and tell the team what holds on the default branch')
    .option('--all', 'also list the memories that are fresh')
    .option('--dry-run', 'check only the working tree, and store nothing')
    .action(async (options: { all?: boolean; dryRun?: boolean }) =>
      (await import('../anchors/verify.ts')).verify(session, options),
    );
}
