import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '#contracts/sha256';
import { homeFolder, readHomeFile, writeHomeFile } from '../connection/home.ts';
import type { Cursor } from '../transcripts/read.ts';
import type { Checkout } from './watched.ts';

const FOLDER = 'transcripts';

/**
 * Records how far a file has been uploaded. It only saves work, since the server skips what it has and asks for what it
 * lacks.
 */
export interface Progress {
  file: string;
  /** The checkout is saved, because its worktree may be removed while the server is down. */
  checkout: Checkout;
  /** If the file is older than the set-up, its entries before this time are not uploaded. */
  notBefore?: string;
  /** If true, the owner has asked for those older entries too. */
  isAskedFor?: boolean;
  cursor?: Cursor;
  /** The offset up to which the server has acknowledged the file. */
  sent: number;
  /** The file's modification time when the session was uploaded as finished. */
  finishedAtChange?: number;
}

const nameOf = (file: string): string => join(FOLDER, `${sha256(file).slice(0, 32)}.json`);

export function progressOf(file: string): Progress | undefined {
  return readHomeFile<Progress>(nameOf(file));
}

export function saveProgress(progress: Progress): void {
  writeHomeFile(nameOf(progress.file), progress);
}

function savedNames(): string[] {
  const folder = join(homeFolder(), FOLDER);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith('.json')).map((name) => join(FOLDER, name));
}

/** Removes the progress files of transcripts that the agents have deleted. */
export function forgetDeletedFiles(): void {
  for (const name of savedNames())
    if (!existsSync(readHomeFile<Progress>(name)?.file ?? '')) rmSync(join(homeFolder(), name), { force: true });
}

/** Erases purged text from the cursors, which hold the text of each call that still awaits its result. */
export function eraseOpenCalls(isPurged: (text: string) => boolean): void {
  for (const name of savedNames()) {
    const progress = readHomeFile<Progress>(name);
    const entries = progress?.cursor?.known.open.map(({ entry }) => entry) ?? [];
    const purged = entries.filter(({ text, files = [] }) => [text, ...files].some(isPurged));
    for (const entry of purged) Object.assign(entry, { text: '[PURGED]', files: undefined });
    if (purged.length > 0) writeHomeFile(name, progress);
  }
}
