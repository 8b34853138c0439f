import { oneLine, styled } from './terminal.ts';

export function warn(message: string, level: 'warning' | 'error' = 'warning'): void {
  note(`${styled(level === 'error' ? 'red' : 'yellow', `${level}:`, process.stderr)} ${message}`);
}

let noteTaker: ((message: string) => void) | undefined;

/** Sends notes to the TUI while it has the screen, since direct output would corrupt it. */
export function divertNotes(taker: typeof noteTaker): void {
  noteTaker = taker;
}

/** Writes to standard error, so that the message stays out of a pipe. */
export function note(message: string): void {
  if (noteTaker) return noteTaker(message);
  clearProgress();
  process.stderr.write(`${message}\n`);
}

const QUIET_PROGRESS_MS = 3000;
const BAR_WIDTH = 24;
let progressShown = false;
let quietSince: number | undefined;

/** Rewrites one line on a terminal. Elsewhere it prints a line every few seconds. */
export function progress(message: string): void {
  if (noteTaker) noteTaker(oneLine(message));
  else if (process.stderr.isTTY) {
    process.stderr.write(`\r\x1b[K${oneLine(message).slice(0, (process.stderr.columns || 80) - 1)}`);
    progressShown = true;
  } else if (performance.now() - (quietSince ??= performance.now()) >= QUIET_PROGRESS_MS) {
    quietSince = performance.now();
    process.stderr.write(`${oneLine(message)}\n`);
  }
}

export function progressBar(label: string, done: number, total: number): void {
  const filled = Math.round((BAR_WIDTH * Math.min(done, total)) / Math.max(total, 1));
  progress(`${label} [${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${done} of ${total}`);
}

export function clearProgress(): void {
  if (progressShown) process.stderr.write('\r\x1b[K');
  progressShown = false;
  quietSince = undefined;
}

export function noteMore({ nextCursor }: { nextCursor: string | null }): void {
  if (nextCursor) note(`There are more: add --cursor ${nextCursor}`);
}
