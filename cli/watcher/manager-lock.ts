import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { homeFolder, readHomeFile, writeHomeFile } from '../connection/home.ts';
import type { WatcherState } from './watcher.ts';

const LOCK_FILE = 'watcher.lock';
const STATE_FILE = 'watcher.json';

export interface ManagerState extends WatcherState {
  pid: number;
  startedAt: string;
}

/** The kernel holds the lock, so it is never stale. Gives its descriptor, or undefined if another process has it. */
function tryToLock(): number | undefined {
  // A native module, which cannot be bundled.
  const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as typeof import('fs-native-extensions');
  mkdirSync(homeFolder(), { recursive: true, mode: 0o700 });
  const descriptor = openSync(join(homeFolder(), LOCK_FILE), 'a', 0o600);
  if (tryLock(descriptor)) return descriptor;
  closeSync(descriptor);
  return undefined;
}

/** Until this process ends. It tries a few times, since a status command holds the lock for an instant. */
export async function becomeManager(): Promise<boolean> {
  for (let attempt = 0; attempt < 5; attempt++, await sleep(50)) if (tryToLock() !== undefined) return true;
  return false;
}

export function saveManagerState(state: ManagerState): void {
  writeHomeFile(STATE_FILE, state);
}

export function runningManager(): ManagerState | undefined {
  if (!existsSync(join(homeFolder(), LOCK_FILE))) return undefined;
  const descriptor = tryToLock();
  if (descriptor === undefined) return readHomeFile<ManagerState>(STATE_FILE);
  closeSync(descriptor);
  return undefined;
}
