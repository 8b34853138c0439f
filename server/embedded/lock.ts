import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';

export const LOCK_FILE = 'server.lock';

/**
 * Takes the home for this process until it ends or calls what it is given. The kernel holds the lock, so it is never stale after a crash and
 * never lost while the process is busy.
 */
export function lockHome(home: string): (() => void) | undefined {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const descriptor = openSync(join(home, LOCK_FILE), 'a', 0o600);
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  return undefined;
}
