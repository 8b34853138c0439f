import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryToLock } from '../connection/home-lock.ts';
import { homeFolder, readHomeFile, writeHomeFile } from '../connection/home.ts';
import type { WatcherState } from './watcher.ts';

const LOCK_FILE = 'watcher.lock';
const STATE_FILE = 'watcher.json';

export interface ManagerState extends WatcherState {
  pid: number;
  startedAt: string;
}

/**
 * Takes the lock until this process ends. It tries a few times, since a status command holds the lock for an instant.
 */
export async function becomeManager(): Promise<boolean> {
  for (let attempt = 0; attempt < 5; attempt++, await sleep(50)) if (tryToLock(LOCK_FILE)) return true;
  return false;
}

export function saveManagerState(state: ManagerState): void {
  writeHomeFile(STATE_FILE, state);
}

export function runningManager(): ManagerState | undefined {
  if (!existsSync(join(homeFolder(), LOCK_FILE))) return undefined;
  const unlock = tryToLock(LOCK_FILE);
  if (!unlock) return readHomeFile<ManagerState>(STATE_FILE);
  unlock();
  return undefined;
}
