import type { Command } from 'commander';
import { AGENT_NAMES, type AgentName } from '../adapters/index.ts';
import { choice } from '../arguments.ts';
import type { Session } from '../session.ts';
import type { SetupOptions } from '../setup/options.ts';

export function setupCommands(program: Command, session: Session): void {
  program
    .command('setup')
    .description(
      'connect a coding agent, or all that are installed, ingest this repository, and show what an agent will be told',
    )
    .addArgument(choice('[agent]', AGENT_NAMES))
    .option('--dry-run', 'show the changes, and make none')
    .option('--remove', 'take out what set-up put in')
    .option(
      '--local',
      "for this machine alone: name this program's path and MEMORY_HOME, and keep the files out of git",
    )
    .option('--past-sessions', "also make notes of this repository's earlier sessions on this machine")
    .option('--no-history', 'ingest no commits or documents, now or in the background')
    .option('--no-wait', 'do not wait until all is embedded')
    .action(async (agent: AgentName | undefined, options: SetupOptions) =>
      (await import('../setup/setup.ts')).setUp(session, agent, options),
    );
}
