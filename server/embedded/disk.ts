import { statfsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { DISK_RESERVE_BYTES } from '#contracts/disk-full';
import { flushPath } from '#contracts/flush';

/** Returns true if the reserve would still be free after writing this many bytes. */
export function hasRoom(folder: string, bytes = 0): boolean {
  const { blocks, bavail, bsize } = statfsSync(folder);
  // Some network and virtual file systems report no size at all.
  return blocks === 0 || bavail * bsize >= DISK_RESERVE_BYTES + bytes;
}

const pathsIn = async (folder: string): Promise<string[]> =>
  (await readdir(folder, { recursive: true })).map((name) => join(folder, name));

export async function sizeOfTree(folder: string): Promise<number> {
  let bytes = 0;
  for (const path of await pathsIn(folder)) bytes += (await stat(path)).size;
  return bytes;
}

/** Call this before renaming a folder into place, or a power cut could keep its name and lose its content. */
export async function flushTree(folder: string): Promise<void> {
  const paths = [...(await pathsIn(folder)), folder];
  // Flushes that wait together share one commit of the file system's journal.
  for (let start = 0; start < paths.length; start += 32)
    await Promise.all(paths.slice(start, start + 32).map(flushPath));
}
