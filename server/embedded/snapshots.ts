import { constants, existsSync } from 'node:fs';
import { cp, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { diskFull } from '#contracts/disk-full';
import { HOME_FILES } from '#contracts/embedded';
import { flushFolder } from '#contracts/flush';
import type { Database } from '#platform/database/database';
import { flushTree, hasRoom, sizeOfTree } from './disk.ts';

const SNAPSHOTS_KEPT = 3;

export const dataFolder = (home: string): string => join(home, 'data');

/** The newest snapshot comes first. */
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

const draftSnapshot = (home: string): string => join(home, HOME_FILES.snapshots, 'unfinished');

export async function keepDailySnapshot(home: string, database: Database): Promise<void> {
  if (!existsSync(todaysSnapshot(home))) await takeSnapshot(home, database);
}

/**
 * Replaces all snapshots with one of the current store, unless there were none. The old ones go only once it is
 * complete.
 */
export async function replaceSnapshots(home: string, database: Database): Promise<void> {
  if ((await listSnapshots(home)).length > 0) await takeSnapshot(home, database);
  const others = (await listSnapshots(home)).filter((snapshot) => snapshot !== todaysSnapshot(home));
  for (const snapshot of [...others, draftSnapshot(home)]) await rm(snapshot, { recursive: true, force: true });
}

/** A snapshot is a plain copy of the data folder, so restoring one needs no tool. */
export async function takeSnapshot(home: string, database: Database): Promise<void> {
  const folder = join(home, HOME_FILES.snapshots);
  const today = todaysSnapshot(home);
  const draft = draftSnapshot(home);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await rm(draft, { recursive: true, force: true });
  try {
    // Holding the only connection keeps the files still while they are copied.
    await database.withConnection(async (sql) => {
      // A snapshot is skipped if it would fill the disk.
      if (!hasRoom(home, await sizeOfTree(dataFolder(home)))) throw diskFull();
      await sql.query('CHECKPOINT');
      await cp(dataFolder(home), draft, { recursive: true, mode: constants.COPYFILE_FICLONE });
    });
    await flushTree(draft);
    await rm(today, { recursive: true, force: true });
    await rename(draft, today);
    flushFolder(folder);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  for (const old of (await listSnapshots(home)).slice(SNAPSHOTS_KEPT)) await rm(old, { recursive: true });
}
