import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import type { BackupOptions, BackupSummary } from '#contracts/embedded';
import { remoteUrl } from '../connection/connect.ts';
import { loadServer, whileStopped } from '../connection/embedded.ts';
import { homeFolder } from '../connection/home.ts';
import { usageError } from '../exit-codes.ts';
import { clearProgress, note, progress } from '../render/notes.ts';
import { counted, minuteOf, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const CLUSTER = "the team's database at DATABASE_URL, in place of the embedded store";

export function backupCommands(program: Command, session: Session): void {
  const backup = program
    .command('backup')
    .description('copy the whole store to a file, or restore one, in either mode');

  async function run(
    job: 'backUp' | 'restore',
    file: string,
    { cluster, replace }: { cluster?: boolean; replace?: boolean },
  ): Promise<BackupSummary> {
    session.refuseInRepl('"memory backup"');
    session.exitsOnFailure = true;
    if (!cluster && remoteUrl())
      throw usageError(
        `You are using a team's server. Its operator runs this there, with --cluster; for the embedded store, run "memory logout" or unset MEMORY_URL.`,
      );
    const options: BackupOptions = {
      home: homeFolder(),
      file,
      isCluster: !!cluster,
      replaces: !!replace,
      onProgress: progress,
    };
    const work = async (): Promise<BackupSummary> => (await loadServer())[job](options).finally(clearProgress);
    return cluster ? work() : whileStopped(work);
  }

  backup
    .command('create')
    .description('write a backup; an embedded server must be stopped, or is if a command started it')
    .argument('[file]', 'default: memory-DATE-TIME.backup.gz')
    .option('--cluster', CLUSTER)
    .action(async (given: string | undefined, options: { cluster?: boolean }) => {
      const file = resolve(given ?? `memory-${new Date().toISOString().slice(0, 19).replace(/\D/g, '-')}.backup.gz`);
      if (existsSync(file)) throw usageError(`${file} exists. Name another file.`);
      if (!existsSync(dirname(file))) throw usageError(`There is no folder ${dirname(file)}. Make it first.`);
      const made = await run('backUp', file, options);
      session.print(made, () => `Wrote ${counted(made.rows, 'row')} to ${oneLine(file)}`);
      note('It is not encrypted, and holds private memories and transcripts: keep it out of git.');
      note(
        `Other systems' credentials in it open only with ${options.cluster ? 'this MEMORY_SECRET_KEY' : `the key in ${join(homeFolder(), 'secret-key')}, as MEMORY_SECRET_KEY`}.`,
      );
    });

  backup
    .command('restore')
    .description('put a backup of either mode in place of the store')
    .argument('<file>')
    .option('--cluster', CLUSTER)
    .option('--replace', 'also if there is a store: an embedded one is moved aside, a database is erased')
    .action(async (file: string, options: { cluster?: boolean; replace?: boolean }) => {
      const restored = await run('restore', resolve(file), options);
      session.print(
        restored,
        () => `Restored ${counted(restored.rows, 'row')}, as of ${oneLine(minuteOf(restored.createdAt))}.`,
      );
      for (const left of restored.notes ?? []) note(oneLine(left));
      if (restored.movedAside)
        note(`The earlier store is in ${restored.movedAside}. Delete it once you have checked the restored one.`);
    });

  program
    .command('migrate')
    .description("bring the team's database at DATABASE_URL up to this version")
    .action(async () => {
      session.refuseInRepl('"memory migrate"');
      const applied = await (await loadServer()).migrate(homeFolder());
      session.print({ applied }, () =>
        applied.length > 0 ? `Applied ${counted(applied.length, 'migration')}.` : 'The database is up to date.',
      );
    });
}
