import { closeSync, mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { homeFolder } from './home.ts';

/** The kernel holds the lock, so it is never stale. Gives a function that releases it, or nothing if it is taken. */
export function tryToLock(name: string): (() => void) | undefined {
  // A native module, which cannot be bundled.
  const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as typeof import('fs-native-extensions');
  mkdirSync(homeFolder(), { recursive: true, mode: 0o700 });
  const descriptor = openSync(join(homeFolder(), name), 'a', 0o600);
  const release = (): void => closeSync(descriptor);
  if (tryLock(descriptor)) return release;
  release();
  return undefined;
}
