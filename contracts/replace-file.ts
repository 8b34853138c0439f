import { chmodSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { flushFolder, flushPath } from './flush.ts';

/**
 * Writes the whole file or nothing, and follows a symbolic link. The file keeps its mode unless one is given. It is on
 * the disk when this returns, unless `flush` is false, which suits files that their readers can do without.
 */
export function replaceFile(path: string, content: string | Uint8Array, mode?: number, { flush = true } = {}): void {
  const old = statSync(path, { throwIfNoEntry: false });
  // A rename would replace a device or a pipe, such as /dev/null, with a plain file.
  if (old && !old.isFile()) return writeFileSync(path, content);
  writeFileAtomic.sync(path, '', {
    mode,
    fsync: flush,
    // The library ignores a short write, so on a full disk it would replace the file with half of the content.
    tmpfileCreated: (draft) => {
      // The old file may be read-only. The library restores the mode before it renames the draft.
      if (old) chmodSync(draft, 0o600);
      writeFileSync(draft, content);
    },
  });
  if (flush) flushFolder(dirname(realpathSync(path)));
}

/**
 * The file appears at `path` only after `write` has written and checked all of it. This is for streamed files, such
 * as backups and downloads, which `replaceFile` would have to hold in memory.
 */
export async function writeViaTempFile<Result>(
  path: string,
  write: (draft: string) => Promise<Result>,
): Promise<Result> {
  const draft = `${path}.${process.pid}.part`;
  const discard = (): void => rmSync(draft, { force: true });
  process.once('exit', discard);
  try {
    const result = await write(draft);
    await flushPath(draft);
    await rename(draft, path);
    flushFolder(dirname(path));
    return result;
  } finally {
    process.off('exit', discard);
    discard();
  }
}
