import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { homeFolder } from '../connection/home.ts';

const KEPT_MS = 30 * 86_400_000;

type Note = [key: string, value: string];

const notesFolder = (): string => join(homeFolder(), 'hooks');

/** What one session's hooks remember for each other. They may run at once, so it is a file that is only appended to. */
export class SessionNotes {
  private readonly file: string;
  private notes: Note[];

  constructor(sessionId: string) {
    mkdirSync(notesFolder(), { recursive: true, mode: 0o700 });
    this.file = join(notesFolder(), `${fileNameOf(sessionId)}.jsonl`);
    this.notes = this.read();
  }

  get(key: string): string | undefined {
    return this.notes.findLast(([noted]) => noted === key)?.[1];
  }

  set(key: string, value: string): void {
    this.append([[key, value]]);
  }

  /** Those of the keys that no hook has claimed before, or at the same time and sooner. */
  claim(keys: string[]): Set<string> {
    const unclaimed = keys.filter((key) => this.get(key) === undefined);
    if (unclaimed.length === 0) return new Set();
    const claimant = `${process.pid} ${performance.timeOrigin}`;
    this.append(unclaimed.map((key) => [key, claimant]));
    this.notes = this.read();
    return new Set(unclaimed.filter((key) => this.notes.find(([noted]) => noted === key)?.[1] === claimant));
  }

  private append(notes: Note[]): void {
    this.notes.push(...notes);
    appendFileSync(this.file, notes.map((note) => `\n${JSON.stringify(note)}`).join(''), { mode: 0o600 });
  }

  private read(): Note[] {
    const lines = readFileSync(this.file, { encoding: 'utf8', flag: 'a+' }).split('\n');
    // A full disk may have cut a line short.
    return lines.filter((line) => /^\[".*[^\\]"\]$/.test(line)).map((line) => JSON.parse(line) as Note);
  }
}

export function fileNameOf(sessionId: string): string {
  return sessionId.replace(/[^\w-]/g, (letter) => `%${letter.charCodeAt(0).toString(16)}`).slice(-120);
}

export function forgetOldSessions(): void {
  mkdirSync(notesFolder(), { recursive: true, mode: 0o700 });
  for (const file of readdirSync(notesFolder()).map((name) => join(notesFolder(), name))) {
    if (Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > KEPT_MS) rmSync(file, { force: true });
  }
}
