import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, ProblemError, VERSION } from '#contracts';
import { isDiskFull } from '#contracts/disk-full';
import { flushFolder } from '#contracts/flush';
import { Database, namesOf, type Migration } from '#platform/database/database';
import { ALL_ENTITIES } from '../application.ts';
import { flushTree } from './disk.ts';
import { PgliteSupervisor } from './supervisor.ts';
import { startPglite } from './pglite.ts';
import { dataFolder, listSnapshots, takeSnapshot } from './snapshots.ts';

export interface Store {
  database: Database;
  /** Makes a nearly full disk refuse writes from now on. Start-up writes a little, so it calls this last. */
  keepReserve(): void;
  close(): Promise<void>;
}

/** Opens the home's database, and creates it on the first start. A damaged store is left exactly as it is. */
export async function openStore(
  home: string,
  migrations: Migration[],
  onProgress: (step: string) => void,
): Promise<Store> {
  const folder = dataFolder(home);
  const snapshots = await listSnapshots(home);
  const damaged = (cause: string): ProblemError => {
    const advice = snapshots[0]
      ? `To go back to the last snapshot, move that folder away and copy ${snapshots[0]} to its place.`
      : 'There is no snapshot. To start afresh, move that folder away.';
    return new ProblemError(
      'unavailable',
      `The store in ${folder} cannot be opened (${cause}). It has not been deleted or recreated. ${advice}`,
    );
  };

  if (!existsSync(folder)) {
    if (snapshots.length > 0) throw damaged('the folder is gone; to start afresh, move the snapshots away too');
    onProgress('Creating the store');
    await create(folder);
  }
  // Without this file PGlite would take the folder for a new one, and write over it.
  if (!existsSync(join(folder, 'PG_VERSION'))) throw damaged('PG_VERSION is missing');

  const engine = new PgliteSupervisor(folder);
  await engine.running().catch((error: unknown) => {
    if (isDiskFull(error)) throw error;
    throw damaged(error instanceof Error ? messageOf(error).replace(/\. Build with .*/, '') : 'Postgres did not start');
  });
  const database = await Database.connect(engine.pool(), migrations, ALL_ENTITIES);
  const close = async (): Promise<void> => {
    await database.close();
    await engine.close();
  };
  const [applied, known] = [await database.appliedMigrations(), namesOf(migrations)];
  if (applied.some((name) => !known.includes(name))) {
    await close();
    throw new ProblemError(
      'unavailable',
      `The store in ${folder} is of a later release than ${VERSION}, and has been left as it is. Upgrade this installation.`,
    );
  }
  if (applied.length > 0 && applied.length < known.length) {
    onProgress('Taking a snapshot, and upgrading the store');
    await takeSnapshot(home, database);
  }
  await database.migrate();
  await emptyUnloggedTables(database);
  return { database, close, keepReserve: () => void (engine.keepsReserve = true) };
}

/**
 * Postgres empties unlogged tables only after a crash. Here every start does, so that their rows never outlive the
 * server.
 */
async function emptyUnloggedTables(database: Database): Promise<void> {
  const tables = await database.query<{ name: string }>(
    `SELECT oid::regclass::text AS name FROM pg_class WHERE relpersistence = 'u' AND relkind = 'r'`,
  );
  // unchecked-sql: The tables' names come from Postgres's catalogue.
  if (tables.length > 0) await database.query(`TRUNCATE ${tables.map(({ name }) => name).join(', ')}`);
}

/**
 * The store is built in another folder and then renamed, so that an interrupted first start leaves no half-made store.
 */
async function create(folder: string): Promise<void> {
  const draft = `${folder}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  await (await startPglite(draft)).close();
  await flushTree(draft);
  await rename(draft, folder);
  flushFolder(dirname(folder));
}
