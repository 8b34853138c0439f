import { closeSync, fsyncSync, openSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { hasCode } from './errors.ts';

/** Windows and some network file systems cannot flush a folder, and a folder may be writable without being readable. */
export const cannotFlushFolders = (error: unknown): boolean =>
  ['EPERM', 'EISDIR', 'EINVAL', 'EBADF', 'EACCES'].some((code) => hasCode(error, code));

/** A new or changed name lasts through a power cut only once its folder is flushed. */
export function flushFolder(folder: string): void {
  let descriptor: number | undefined;
  try {
    fsyncSync((descriptor = openSync(folder, 'r')));
  } catch (error) {
    if (!cannotFlushFolders(error)) throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Flushes a file or a folder. */
export async function flushPath(path: string): Promise<void> {
  // Windows flushes only what is open for writing, which a folder cannot be.
  const handle = await open(path, 'r+').catch((error: unknown) => {
    if (!hasCode(error, 'EISDIR')) throw error;
  });
  if (!handle) return flushFolder(path);
  await handle.sync().finally(() => handle.close());
}
