import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { madeHomeFolder } from '../connection/home.ts';

const KEPT_MS = 30 * 86_400_000;

type Entry = [key: string, value: string];

export function stateFolder(): string {
  const folder = join(madeHomeFolder(), 'hooks');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** Holds the state that a session's hooks share. They may run at the same time, so its file is only appended to. */
export class SessionState {
  private readonly file: string;
  private entries: Entry[];

  constructor(sessionId: string) {
    this.file = sessionFile(sessionId, '.jsonl');
    this.entries = this.read();
  }

  get(key: string): string | undefined {
    return this.entries.findLast(([noted]) => noted === key)?.[1];
  }

  /** Returns the entries whose keys have this prefix, with the prefix removed. */
  under(prefix: string): Entry[] {
    const entries = this.entries.filter(([key]) => key.startsWith(prefix));
    return [...new Map(entries.map(([key, value]) => [key.slice(prefix.length), value]))];
  }

  set(key: string, value: string): void {
    this.entries.push([key, value]);
    appendFileSync(this.file, `\n${JSON.stringify([key, value])}`, { mode: 0o600 });
  }

  /** Returns true for only the first of the hooks that claim the key, even if they run at the same time. */
  claim(key: string): boolean {
    if (this.get(key) !== undefined) return false;
    const claimant = `${process.pid} ${performance.timeOrigin}`;
    this.set(key, claimant);
    this.entries = this.read();
    return this.entries.find(([noted]) => noted === key)?.[1] === claimant;
  }

  private read(): Entry[] {
    const lines = readFileSync(this.file, { encoding: 'utf8', flag: 'a+' }).split('\n');
    // Incomplete lines, which a full disk may leave, are skipped.
    return lines.filter((line) => /^\[".*[^\\]"\]$/s.test(line)).map((line) => JSON.parse(line) as Entry);
  }
}

export function sessionFile(id: string, suffix: string): string {
  const name = id.replace(/[^\w-]/g, (letter) => `%${letter.charCodeAt(0).toString(16)}`).slice(-120);
  return join(stateFolder(), name + suffix);
}

export function forgetOldSessions(): void {
  const folder = stateFolder();
  for (const file of readdirSync(folder).map((name) => join(folder, name))) {
    if (Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > KEPT_MS) rmSync(file, { force: true });
  }
}
