import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ProblemError } from '#contracts';
import type { BackupOptions, BackupSummary } from '#contracts/embedded';
import { readDatabaseUrl } from '#platform/config';
import { onlyRow, type Database } from '#platform/database/database';
import { migrationsOf, SERVICES } from '../application.ts';
import { lockHome } from '../embedded/lock.ts';
import { dataFolder } from '../embedded/snapshots.ts';
import { openStore } from '../embedded/store.ts';
import { environmentOf } from '../home.ts';
import { connectToPostgres, SERVICE_CONNECTIONS } from '../postgres.ts';
import { createBackup } from './create.ts';
import { restoreBackup } from './restore.ts';

const MIGRATIONS = migrationsOf(Object.values(SERVICES));

export async function backUp({ home, file, isCluster, onProgress }: BackupOptions): Promise<BackupSummary> {
  const copy = (database: Database): Promise<BackupSummary> => createBackup(database, file, onProgress);
  if (isCluster)
    return inCluster(home, async (database) => {
      if (!(await hasProjectsTable(database)))
        throw new ProblemError('not_found', 'That database holds no memory store. Check DATABASE_URL.');
      return copy(database);
    });
  if (!existsSync(dataFolder(home)))
    throw new ProblemError('not_found', `There is no store in ${home}. For a team's, add --cluster.`);
  return holding(home, () => inStore(home, onProgress, copy));
}

export async function restore({ home, file, isCluster, replaces, onProgress }: BackupOptions): Promise<BackupSummary> {
  const fill = (database: Database): Promise<BackupSummary> => restoreBackup(database, file, onProgress);
  if (isCluster)
    return inCluster(home, async (database) => {
      await requireUnused(database);
      if (
        !replaces &&
        (await hasProjectsTable(database)) &&
        (await database.query('SELECT FROM memory.projects LIMIT 1')).length > 0
      )
        throw new ProblemError(
          'conflict',
          'That database holds projects, which a restore erases. Back it up, then add --replace.',
        );
      return fill(database);
    });
  const data = dataFolder(home);
  if (existsSync(data) && !replaces)
    throw new ProblemError('conflict', `${home} has a store. Add --replace, which moves it aside.`);
  return holding(home, async () => {
    // Made aside, so that a failure leaves the old store, which may be damaged, as it is.
    const draft = join(home, 'restoring');
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft, { mode: 0o700 });
    try {
      const summary = await inStore(draft, onProgress, fill);
      const movedAside = existsSync(data) ? `${data}.before-${new Date().toISOString().replace(/\D/g, '')}` : undefined;
      if (movedAside) await rename(data, movedAside);
      await rename(dataFolder(draft), data);
      return { ...summary, movedAside };
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  });
}

export const migrate = (home: string): Promise<string[]> => inCluster(home, (database) => database.migrate());

async function inCluster<Result>(home: string, work: (database: Database) => Promise<Result>): Promise<Result> {
  const database = await connectToPostgres(readDatabaseUrl(environmentOf(home)), MIGRATIONS, { isService: false });
  try {
    return await work(database);
  } finally {
    await database.close();
  }
}

async function inStore<Result>(
  home: string,
  onProgress: (step: string) => void,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const store = await openStore(home, MIGRATIONS, onProgress);
  try {
    return await work(store.database);
  } finally {
    await store.close();
  }
}

async function holding<Result>(home: string, work: () => Promise<Result>): Promise<Result> {
  const release = lockHome(home);
  if (!release) throw new ProblemError('conflict', 'Something has started the server again. Try once more.');
  return work().finally(release);
}

async function hasProjectsTable(database: Database): Promise<boolean> {
  return onlyRow(
    await database.query<{ exists: boolean }>(`SELECT to_regclass('memory.projects') IS NOT NULL AS exists`),
  ).exists;
}

/** A service would go on with what it remembers of the old store. */
async function requireUnused(database: Database): Promise<void> {
  const used = await database.query(
    'SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = $1',
    [SERVICE_CONNECTIONS],
  );
  if (used.length > 0)
    throw new ProblemError(
      'conflict',
      'Services are using that database. Stop them all, restore, and start them again.',
    );
}
