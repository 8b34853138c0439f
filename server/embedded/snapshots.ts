import { constants, existsSync } from 'node:fs';
import { cp, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { HOME_FILES } from '#contracts/embedded';
import type { Database } from '#platform/database/database';

const SNAPSHOTS_KEPT = 3;

export const dataFolder = (home: string): string => join(home, 'data');

/** Newest first. */
export async function listSnapshots(home: string): Promise<string[]> {
  const folder = join(home, HOME_FILES.snapshots);
  const days = existsSync(folder) ? (await readdir(folder)).filter((name) => /^\d{4}-\d\d-\d\d$/.test(name)) : [];
  return days
    .sort()
    .reverse()
    .map((day) => join(folder, day));
}

const todaysSnapshot = (home: string): string =>
  join(home, HOME_FILES.snapshots, new Date().toISOString().slice(0, 10));

export async function keepDailySnapshot(home: string, database: Database): Promise<void> {
  if (!existsSync(todaysSnapshot(home))) await takeSnapshot(home, database);
}

/** A snapshot is a plain copy of the data folder, so restoring one needs no tool. */
export async function takeSnapshot(home: string, database: Database): Promise<void> {
  const folder = join(home, HOME_FILES.snapshots);
  const today = todaysSnapshot(home);
  const draft = join(folder, 'unfinished');
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await rm(draft, { recursive: true, force: true });
  // Holding the only connection keeps the files still while they are copied.
  await database.withConnection(async (sql) => {
    await sql.query('CHECKPOINT');
    await cp(dataFolder(home), draft, { recursive: true, mode: constants.COPYFILE_FICLONE });
  });
  await rm(today, { recursive: true, force: true });
  await rename(draft, today);
  for (const old of (await listSnapshots(home)).slice(SNAPSHOTS_KEPT)) await rm(old, { recursive: true });
}
