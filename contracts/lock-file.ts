import { closeSync, mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/**
 * Returns a function that releases the lock, or undefined if the lock is taken. The kernel holds it, so it is never
 * stale after a crash and never lost while the process is busy.
 */
export function lockFile(file: string): (() => void) | undefined {
  // This native module cannot be bundled, so it is required at run time.
  const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as typeof import('fs-native-extensions');
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const descriptor = openSync(file, 'a', 0o600);
  const release = (): void => closeSync(descriptor);
  if (tryLock(descriptor)) return release;
  release();
  return undefined;
}
