import { existsSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { flushFolder } from '#contracts/flush';

/**
 * Atomically replaces one of the CLI's own state files. Hooks write these on every prompt, and the library behind
 * `replaceFile` would add 5 ms to each, since it loads Node's crypto and thread modules.
 */
export function writeStateFile(path: string, content: string | Uint8Array, mode?: number, { flush = true } = {}): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const draft = `${target}.${process.pid}.part`;
  try {
    writeFileSync(draft, content, { mode, flush });
    renameSync(draft, target);
    if (flush) flushFolder(dirname(target));
  } finally {
    rmSync(draft, { force: true });
  }
}
