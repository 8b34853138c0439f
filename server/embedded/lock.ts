import { join } from 'node:path';
import { lockFile } from '#contracts/lock-file';
import { makeHome } from '#contracts/make-home';

export const LOCK_FILE = 'server.lock';

/**
 * Locks the home until this process ends or calls the returned function. Returns undefined if another process has the
 * lock.
 */
export function lockHome(home: string): (() => void) | undefined {
  makeHome(home);
  return lockFile(join(home, LOCK_FILE));
}
