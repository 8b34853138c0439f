import type { Command } from 'commander';
import type { Session } from '../session.ts';

export function hookCommands(program: Command, session: Session): void {
  program
    .command('resume')
    .description('brief an agent or yourself: who works on what, and what matters most')
    .action(async () => (await import('../agents/resume.ts')).resume(session));

  // This command exists only for the help, since `memory.ts` answers a real call before it loads any command.
  program
    .command('hook')
    .description("answer a coding agent's event from standard input")
    .option('--agent <name>', 'the agent, as set-up names it (default: told from the event)')
    .option(
      '--fallback <source>',
      "user or plugin: act only where Claude Code was set up and has not loaded the repository's hooks",
    )
    .action(() => session.refuseInRepl('a hook'));

  const automation = program.command('automation').description('the queue of what hooks have yet to deliver');
  const load = () => import('../queue/commands.ts');
  automation
    .command('status')
    .description("list what waits, for all your projects, and the hooks' last failure")
    .action(async () => (await load()).showQueue(session));
  automation
    .command('flush')
    .description('deliver what waits')
    .option('--dry-run', 'only list it')
    .action(async (options: { dryRun?: boolean }) => (await load()).flush(session, options));
  automation.command('deliver', { hidden: true }).action(async () => (await load()).deliverInBackground());
}
