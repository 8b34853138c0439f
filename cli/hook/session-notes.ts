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

  /** The notes whose keys begin so, with the rest of each key. */
  under(prefix: string): Note[] {
    const notes = this.notes.filter(([key]) => key.startsWith(prefix));
    return [...new Map(notes.map(([key, value]) => [key.slice(prefix.length), value]))];
  }

  set(key: string, value: string): void {
    this.notes.push([key, value]);
    appendFileSync(this.file, `\n${JSON.stringify([key, value])}`, { mode: 0o600 });
  }

  /** False if another hook has claimed the key before, or at the same time and sooner. */
  claim(key: string): boolean {
    if (this.get(key) !== undefined) return false;
    const claimant = `${process.pid} ${performance.timeOrigin}`;
    this.set(key, claimant);
    this.notes = this.read();
    return this.notes.find(([noted]) => noted === key)?.[1] === claimant;
  }

  private read(): Note[] {
    const lines = readFileSync(this.file, { encoding: 'utf8', flag: 'a+' }).split('\n');
    // A full disk may have cut a line short.
    return lines.filter((line) => /^\[".*[^\\]"\]$/s.test(line)).map((line) => JSON.parse(line) as Note);
  }
}

function fileNameOf(sessionId: string): string {
  return sessionId.replace(/[^\w-]/g, (letter) => `%${letter.charCodeAt(0).toString(16)}`).slice(-120);
}

export function forgetOldSessions(): void {
  mkdirSync(notesFolder(), { recursive: true, mode: 0o700 });
  for (const file of readdirSync(notesFolder()).map((name) => join(notesFolder(), name))) {
    if (Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > KEPT_MS) rmSync(file, { force: true });
  }
}
