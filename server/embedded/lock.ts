import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';

export const LOCK_FILE = 'server.lock';

/**
 * Takes the home for this process until it ends. The kernel holds the lock, so it is never stale after a crash and
 * never lost while the process is busy.
 */
export function lockHome(home: string): boolean {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const descriptor = openSync(join(home, LOCK_FILE), 'a', 0o600);
  if (tryLock(descriptor)) return true;
  closeSync(descriptor);
  return false;
}
