import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ProblemError } from '#contracts';
import type { BackupOptions, BackupSummary } from '#contracts/embedded';
import type { Database } from '#platform/database/database';
import { flushFolder } from '#contracts/flush';
import { ALL_MIGRATIONS } from '../application.ts';
import { lockHome } from '../embedded/lock.ts';
import { dataFolder } from '../embedded/snapshots.ts';
import { openStore } from '../embedded/store.ts';
import { createBackup } from './create.ts';
import { restoreBackup } from './restore.ts';

export async function backUp({ home, file, onProgress }: BackupOptions): Promise<BackupSummary> {
  if (!existsSync(dataFolder(home)))
    throw new ProblemError('not_found', `There is no store in ${home}. For a team's, add --cluster.`);
  return withHomeLock(home, () => inStore(home, onProgress, (database) => createBackup(database, file, onProgress)));
}

export async function restore({ home, file, replaces, onProgress }: BackupOptions): Promise<BackupSummary> {
  const data = dataFolder(home);
  if (existsSync(data) && !replaces)
    throw new ProblemError('conflict', `${home} has a store. Add --replace, which moves it aside.`);
  return withHomeLock(home, async () => {
    // The new store is built in another folder, so that a failure leaves the old one as it is.
    const draft = join(home, 'restoring');
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft, { mode: 0o700 });
    try {
      const summary = await inStore(draft, onProgress, (database) => restoreBackup(database, file, onProgress));
      const movedAside = existsSync(data) ? `${data}.before-${new Date().toISOString().replace(/\D/g, '')}` : undefined;
      if (movedAside) await rename(data, movedAside);
      await rename(dataFolder(draft), data);
      flushFolder(home);
      return { ...summary, movedAside };
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  });
}

async function inStore<Result>(
  home: string,
  onProgress: (step: string) => void,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const store = await openStore(home, ALL_MIGRATIONS, onProgress);
  try {
    return await work(store.database);
  } finally {
    await store.close();
  }
}

async function withHomeLock<Result>(home: string, work: () => Promise<Result>): Promise<Result> {
  const release = lockHome(home);
  if (!release)
    throw new ProblemError(
      'conflict',
      'Another command has started the server, which holds the store. Run "memory down", and try again.',
    );
  return work().finally(release);
}
