import { readHomeFile, writeHomeFile } from '../connection/home.ts';

const FILE = 'history.json';
export const HISTORY_LINES = 500;
/** These commands carry a memory's text or a token, which the history file would keep unredacted. */
const NOT_SAVED = /^\s*(?:memory\s+)?(?:add|edit|purge|login|proposals)\b/i;

/** The newest line comes first. */
export const savedHistory = (): string[] => readHomeFile<string[]>(FILE) ?? [];

/** Rereads the file first, so that an open prompt does not write back what a purge took out. */
export function saveLine(line: string): void {
  const saved = savedHistory();
  if (!NOT_SAVED.test(line) && line !== saved[0]) writeHomeFile(FILE, [line, ...saved].slice(0, HISTORY_LINES));
}

export function forgetHistory(isPurged: (line: string) => boolean): void {
  const saved = savedHistory();
  const kept = saved.filter((line) => !isPurged(line));
  if (kept.length < saved.length) writeHomeFile(FILE, kept);
}
