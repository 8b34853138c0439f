import { chmodSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';

const draftOf = (path: string): string => `${path}.${process.pid}.part`;

/** Writes whole or not at all, and behind any symbolic link. Unless a mode is given, the file keeps its own. */
export function replaceFile(path: string, content: string | Uint8Array, mode?: number): void {
  const old = statSync(path, { throwIfNoEntry: false });
  // A device or a pipe, such as /dev/null.
  if (old && !old.isFile()) return writeFileSync(path, content);
  const target = old ? realpathSync(path) : path;
  const draft = draftOf(target);
  try {
    writeFileSync(draft, content, { mode: old ? 0o600 : mode });
    if (old) chmodSync(draft, mode ?? old.mode);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** For a file that takes a while: it appears at `path` only once `write` has made and checked the whole of it. */
export async function throughDraft<Result>(path: string, write: (draft: string) => Promise<Result>): Promise<Result> {
  const draft = draftOf(path);
  const discard = (): void => rmSync(draft, { force: true });
  process.once('exit', discard);
  try {
    const result = await write(draft);
    await rename(draft, path);
    return result;
  } finally {
    process.off('exit', discard);
    discard();
  }
}
