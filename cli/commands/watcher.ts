import { Option, type Command } from 'commander';
import { cursorOption, limitOption, wholeNumber } from '../arguments.ts';
import { usageError } from '../exit-codes.ts';
import type { Session } from '../session.ts';
import type { RunOptions } from '../watcher/run.ts';

type DryRun = { dryRun?: boolean };

export function watcherCommands(program: Command, session: Session): void {
  // All subcommands load one module, so that the bundler does not split the shared code into more files.
  const load = () => import('../watcher/index.ts');
  const watcher = program.command('watcher').description('record what Claude Code and Codex sessions do');

  watcher
    .command('run')
    .description("follow this repository's sessions in the foreground")
    .option('--once', 'upload what is there, and end')
    .option('--repo-root <folder>', 'the repository (default: the one here)')
    .addOption(
      new Option('--agent-cli <name>', "only this agent's sessions").choices(['claude', 'codex', 'gemini', 'opencode']),
    )
    .option('--agent-session-id <id>', 'only this session')
    .option('--agent-pid <pid>', 'when this process ends, finish the sessions and end too', wholeNumber)
    .action(async (options: RunOptions) => (await load()).runInForeground(session, options));

  watcher
    .command('status')
    .description("show the project's watchers and count its sessions")
    .action(async () => (await load()).showWatchers(session));

  for (const [name, description] of [
    ['enable', "record this repository's sessions from now on"],
    ['disable', 'stop recording them'],
  ] as const) {
    watcher
      .command(name)
      .description(description)
      .option('--dry-run', 'change nothing')
      .action(async ({ dryRun }: DryRun) => (await load()).switchWatching(session, name === 'enable', dryRun));
  }

  watcher
    .command('sessions')
    .description("list the project's sessions, or show one; your own come with their transcripts")
    .argument('[id]', "the session's id, or the agent's own")
    .option('--delete', 'erase that session of yours for good')
    .addOption(limitOption())
    .addOption(cursorOption())
    .action(async (id: string | undefined, options: { delete?: boolean; limit?: number; cursor?: string }) => {
      if (options.delete && !id) throw usageError('Give the id of the session to delete.');
      const { listSessions, showSession, deleteSession } = await load();
      if (!id) return listSessions(session, options);
      return options.delete ? deleteSession(session, id) : showSession(session, id);
    });

  const manager = watcher.command('manager').description('one process that follows all your watched repositories');
  manager
    .command('enable')
    .description('run it now and at each login, under systemd or launchd')
    .option('--dry-run', "show the service's file, and change nothing")
    .action(async ({ dryRun }: DryRun) => (await load()).enableService(session, dryRun));
  manager
    .command('disable')
    .description('stop it and remove the service')
    .option('--dry-run', 'change nothing')
    .action(async ({ dryRun }: DryRun) => (await load()).disableService(session, dryRun));
  manager
    .command('status')
    .description('say whether it runs, and what it follows')
    .action(async () => (await load()).showManager(session));
  manager
    .command('run')
    .description('run it in the foreground')
    .action(async () => (await load()).runManager(session));
}
