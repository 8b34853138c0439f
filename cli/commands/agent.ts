import type { Command } from 'commander';
import type { FinishOptions, StartOptions, StatusOptions } from '../agents/commands.ts';
import { trueOrFalse } from '../arguments.ts';
import type { Session } from '../session.ts';

export function agentCommands(program: Command, session: Session): void {
  const agent = program
    .command('agent')
    .description('record who works on which branch and files, and warn of collisions');
  const load = () => import('../agents/commands.ts');
  const subcommand = (name: string, description: string): Command =>
    agent
      .command(name)
      .description(description)
      .option('--agent-session-id <id>', 'default: that of the Claude Code or Codex session that runs this');

  subcommand('start', 'open a workspace for this worktree, and warn of others in its way')
    .option('--task <text>', 'what the work is')
    .option('--branch <name>', 'the branch that the work is for, if not the one that is checked out')
    .option('--agent-cli <name>', 'which agent does the work, such as claude or codex')
    .action(async (options: StartOptions) => (await load()).start(session, options));

  subcommand('status', 'list the workspaces and their warnings, after refreshing your own')
    .option('--include-finished', 'also those that were completed or abandoned')
    .action(async (options: StatusOptions) => (await load()).status(session, options));

  subcommand('heartbeat', 'note that your workspace is alive, and what it has changed by now').action(
    async (options: StatusOptions) => (await load()).heartbeat(session, options),
  );

  subcommand('finish', 'mark your workspace completed or abandoned')
    .option('--summary <text>', 'what came of it')
    .option('--abandoned', 'the work was given up')
    .option('--merged-commit <id>', 'the commit that merged it')
    .option('--pushed <true|false>', 'default: whether a remote branch holds the head', trueOrFalse)
    .option('--workspace-id <id>', "another workspace than this worktree's")
    .action(async (options: FinishOptions) => (await load()).finish(session, options));
}
