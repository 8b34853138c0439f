import { readdirSync, statSync, type Dirent } from 'node:fs';
import { join } from 'node:path';
import { TRANSCRIPT_FORMATS } from '../adapters/transcripts.ts';

const DEPTH = 5;
const FOLDERS_POLLED = 48;
const FULL_SCAN_MS = 30_000;

export function transcriptFolders(): string[] {
  return Object.values(TRANSCRIPT_FORMATS).map((format) => format.folder());
}

export function listTranscripts(
  folder: string,
  depth: number,
  found: { files: string[]; folders: string[] } = { files: [], folders: [] },
): { files: string[]; folders: string[] } {
  found.folders.push(folder);
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (entry.isFile() && entry.name.endsWith('.jsonl')) found.files.push(path);
    else if (entry.isDirectory() && depth > 0 && entry.name !== 'tool-results') listTranscripts(path, depth - 1, found);
  }
  return found;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // The agent is not installed, or the folder has just been removed.
    return [];
  }
}

export interface Stamp {
  changedAt: number;
  bytes: number;
}

export function stampOf(path: string): Stamp | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && { changedAt: stats.mtimeMs, bytes: stats.size };
  } catch {
    return undefined;
  }
}

/**
 * Finds transcripts by polling, which has no limit on watches and works on any file system. Between full scans it
 * looks only at the folders that changed last, since that is where new files appear.
 */
export class Discovery {
  private polled: [folder: string, changedAt: number | undefined][] = [];
  private scannedAt = -Infinity;

  isDue(): boolean {
    return (
      performance.now() - this.scannedAt > FULL_SCAN_MS ||
      this.polled.some(([folder, changedAt]) => stampOf(folder)?.changedAt !== changedAt)
    );
  }

  /** Also polls a new file whose first lines have not been written yet. */
  awaitChange(file: string, { changedAt }: Stamp): void {
    this.polled.push([file, changedAt]);
  }

  scan(): string[] {
    const roots = transcriptFolders();
    const found = roots.map((root) => listTranscripts(root, DEPTH));
    const stamped = (folder: string): [string, number | undefined] => [folder, stampOf(folder)?.changedAt];
    const recent = found.flatMap(({ folders }) => folders.slice(1).map(stamped)).sort(([, a = 0], [, b = 0]) => b - a);
    this.polled = [...roots.map(stamped), ...recent.slice(0, FOLDERS_POLLED)];
    this.scannedAt = performance.now();
    return found.flatMap(({ files }) => files);
  }
}
