import { readHomeFile, UNFLUSHED, writeHomeFile } from '../connection/home.ts';
import { serverName } from '../queue/queue.ts';

const FILE = 'hook-health.json';
const TIMEOUTS_BEFORE_PAUSE = 3;
const PAUSE_MS = 30_000;

/** Hooks hide their failures from the agent, so the last one is saved for `memory status` until a hook succeeds. */
export interface HookFailure {
  at: string;
  server: string;
  message: string;
  /** The number of consecutive timeouts. */
  timeouts: number;
}

export function lastHookFailure(): HookFailure | null {
  const failure = readHomeFile<HookFailure | null>(FILE);
  return failure?.server === serverName() ? failure : null;
}

/** Hooks pause after repeated timeouts, so that a server that hangs does not delay every edit. */
export function isPaused(): boolean {
  const failure = lastHookFailure();
  return (
    !!failure && failure.timeouts >= TIMEOUTS_BEFORE_PAUSE && Math.abs(Date.now() - Date.parse(failure.at)) < PAUSE_MS
  );
}

export function recordOutcome(message: string | undefined, hasTimedOut: boolean): void {
  const last = lastHookFailure();
  if (!message && !last) return;
  const timeouts = hasTimedOut ? (last?.timeouts ?? 0) + 1 : 0;
  writeHomeFile(
    FILE,
    message ? { at: new Date().toISOString(), server: serverName(), message, timeouts } : null,
    UNFLUSHED,
  );
}

const STARTS_FILE = 'hook-starts.json';

/** Returns when a hook last saw a session start, for each agent and repository. */
export const sessionStarts = (): Record<string, string | undefined> => readHomeFile(STARTS_FILE) ?? {};

export function recordSessionStart(agent: string, repository: string): void {
  writeHomeFile(STARTS_FILE, { ...sessionStarts(), [`${agent} ${repository}`]: new Date().toISOString() }, UNFLUSHED);
}
