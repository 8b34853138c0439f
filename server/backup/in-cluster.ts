import { ProblemError, VERSION } from '#contracts';
import type { BackupOptions, BackupSummary } from '#contracts/embedded';
import type { Database } from '#platform/database/database';
import { SERVICE_CONNECTIONS } from '../postgres.ts';
import { withTeamDatabase } from '../team-database.ts';
import { createBackup } from './create.ts';
import { restoreBackup } from './restore.ts';
import { knowsAllMigrations, SCHEMAS } from './tables.ts';

export function backUp({ home, file, onProgress }: BackupOptions): Promise<BackupSummary> {
  return withTeamDatabase(home, async (database) => {
    const applied = await database.appliedMigrations();
    if (applied.length === 0)
      throw new ProblemError('not_found', 'That database holds no memory store. Check DATABASE_URL.');
    if (!knowsAllMigrations(applied))
      throw new ProblemError('conflict', `That database is of a later release than ${VERSION}. Back it up with that.`);
    return createBackup(database, file, onProgress);
  });
}

export function restore({ home, file, replaces, onProgress }: BackupOptions): Promise<BackupSummary> {
  return withTeamDatabase(home, async (database) => {
    await requireOurs(database);
    await requireUnused(database);
    if (!replaces && (await holdsProjects(database)))
      throw new ProblemError(
        'conflict',
        'That database holds projects, which a restore erases. Back it up, then add --replace.',
      );
    return restoreBackup(database, file, onProgress);
  });
}

/** DATABASE_URL may be another program's, whose schemas have names as common as ours. */
async function requireOurs(database: Database): Promise<void> {
  if ((await database.appliedMigrations()).length > 0) return;
  const [schema] = await database.query<{ name: string }>(
    'SELECT nspname AS name FROM pg_namespace WHERE nspname = ANY ($1)',
    [SCHEMAS],
  );
  if (schema)
    throw new ProblemError(
      'conflict',
      `That database has a schema "${schema.name}" of another program's, which a restore would erase. Check DATABASE_URL.`,
    );
}

/** A running service would keep using its cached state of the old store. */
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

async function holdsProjects(database: Database): Promise<boolean> {
  const table = await database.query(`SELECT WHERE to_regclass('memory.projects') IS NOT NULL`);
  return table.length > 0 && (await database.query('SELECT FROM memory.projects LIMIT 1')).length > 0;
}
