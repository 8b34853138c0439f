import type { Command } from 'commander';
import { choice } from '../arguments.ts';
import type { Session } from '../session.ts';
import type { AgentName } from '../setup/agents.ts';
import type { SetupOptions } from '../setup/setup.ts';

const AGENTS: AgentName[] = ['claude', 'codex', 'cursor', 'vscode'];

export function setupCommands(program: Command, session: Session): void {
  program
    .command('setup')
    .description('connect a coding agent in this repository: its MCP entry and, where it has them, hooks')
    .addArgument(choice('<agent>', AGENTS))
    .option('--dry-run', 'show the changes, and make none')
    .option('--remove', 'take out what set-up put in')
    .option(
      '--local',
      "for this machine alone: name this program's path and MEMORY_HOME, and keep the files out of git",
    )
    .action(async (agent: AgentName, options: SetupOptions) =>
      (await import('../setup/setup.ts')).setUp(session, agent, options),
    );
}
