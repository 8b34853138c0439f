import { posix, win32 } from 'node:path';
import type { SessionCli, SessionState, UsageReport, TranscriptEntry } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { TRANSCRIPT_LIMITS as MOST } from '#contracts/transcript-limits';
import { safeText } from './safe-text.ts';
import { labelOf, type Fields } from './values.ts';

const OPEN_CALLS = 64;
const TEXT_LENGTH = { prompt: MOST.text, message: 4000, command: 4000, edit: 2000, tool: MOST.label, interruption: 0 };
const OUTPUT_LENGTH_OF_SUCCESS = 1000;

type Draft = Omit<TranscriptEntry, 'id'>;
export type Call = Pick<TranscriptEntry, 'text' | 'files'> & { kind: 'command' | 'edit' | 'tool' };
export type Result = Pick<TranscriptEntry, 'exitCode'> & { outcome: TranscriptEntry['outcome']; output: string };

/** The reader's state. It is saved between reads, so it is small, plain data and holds no secret. */
export interface ReaderState {
  agentCli?: SessionCli;
  /** In a subagent's file, this is the parent session's id. */
  sessionId?: string;
  subagent?: string;
  /** `folder` is where the session began, and `cwd` is where it is now. */
  folder?: string;
  cwd?: string;
  model?: string;
  branch?: string;
  state: SessionState;
  lastActivityAt?: string;
  /** In a format that repeats a message, this holds the last one's id and how many of its calls have been read. */
  lastMessage?: { id: string; calls: number };
  /** In a forked subagent's file, this is the number of the first record that is not a copy of the parent's. */
  ownFrom?: number;
  /** Calls whose result is still to come. */
  open: { callId: string; entry: Draft }[];
}

export interface RecordPosition {
  line: number;
  at: string | null;
  /** The record's own id, where it has one. */
  recordId?: string;
  subagent?: string;
}

/** Reads one agent's transcripts, which are JSON Lines files. */
export interface TranscriptFormat {
  /** Returns the folder in which the agent keeps them. */
  folder(): string;
  recognises(record: Fields): boolean;
  read(record: Fields, recorder: Recorder, file: string): void;
}

/** Turns any agent's records into redacted entries of limited length, and joins each call to its result. */
export class Recorder {
  readonly entries: TranscriptEntry[] = [];
  readonly usage: (UsageReport & { at: string | null })[] = [];
  place: RecordPosition = { line: 1, at: null };

  constructor(readonly known: ReaderState) {}

  enter(cwd: unknown): void {
    if (typeof cwd !== 'string' || !cwd || cwd.length > 4096) return;
    this.known.folder ??= cwd;
    this.known.cwd = cwd;
  }

  /** A subagent's turns do not change the session's state. */
  become(state: SessionState): void {
    if (!this.place.subagent) this.known.state = state;
    this.known.lastActivityAt = this.place.at ?? this.known.lastActivityAt;
  }

  say(kind: 'prompt' | 'message' | 'interruption', text = ''): void {
    // A subagent's prompts come from an agent and not from the user, so they are left out.
    if ((kind !== 'message' && this.place.subagent) || (kind !== 'interruption' && !text.trim())) return;
    this.add(this.draft(kind, text), this.place.recordId);
  }

  count(usage: UsageReport): void {
    this.usage.push({ ...usage, at: this.place.at });
  }

  call(callId: string | undefined, { kind, text, files }: Call): void {
    const entry = { ...this.draft(kind, text), ...(files && { files: this.resolved(files) }) };
    if (!callId) return this.add({ ...entry, outcome: 'unknown' }, this.place.recordId);
    this.known.open.push({ callId, entry });
    if (this.known.open.length > OPEN_CALLS) this.abandon(this.known.open[0]!.callId);
  }

  /** Takes a call out of the open ones. */
  take(callId: string | undefined): Draft | undefined {
    const index = this.known.open.findIndex((call) => call.callId === callId);
    return index < 0 ? undefined : this.known.open.splice(index, 1)[0]?.entry;
  }

  /** Records a call's result. Returns the call's kind, or undefined if no such call is open. */
  answer(callId: string | undefined, { outcome, exitCode, output }: Result): Draft['kind'] | undefined {
    const entry = this.take(callId);
    if (!entry) return undefined;
    const isCommand = entry.kind === 'command';
    // Other tools' output is not kept, since it is files and search results, which include our own memories.
    const length =
      outcome === 'failed' ? MOST.output : isCommand && outcome !== 'rejected' ? OUTPUT_LENGTH_OF_SUCCESS : 0;
    const shown = length > 0 && safeText((entry.output ? `${entry.output}\n` : '') + output, length);
    this.add(
      {
        ...entry,
        resultLine: this.place.line,
        outcome,
        ...(isCommand && exitCode !== undefined && { exitCode }),
        ...(shown && { output: shown }),
      },
      callId,
    );
    return entry.kind;
  }

  /** Closes the open calls at the end of a turn, since no result will come. */
  abandonCalls(): void {
    const own = this.known.open.filter(({ entry }) => entry.subagent === this.place.subagent);
    for (const { callId } of own) this.abandon(callId);
  }

  private abandon(callId: string): void {
    this.add({ ...this.take(callId)!, outcome: 'unknown' }, callId);
  }

  private draft(kind: Draft['kind'], text: string): Draft {
    const { line, at, subagent } = this.place;
    return { kind, line, at, ...(subagent && { subagent }), text: safeText(text, TEXT_LENGTH[kind]) };
  }

  private resolved(files: string[]): string[] {
    const { cwd = '' } = this.known;
    const path = /^[a-z]:[\\/]/i.test(cwd) ? win32 : posix;
    return [...new Set(files.filter(Boolean))]
      .slice(0, MOST.filesOfEntry)
      .flatMap((file) => labelOf(path.isAbsolute(file) ? file : path.join(cwd, file), MOST.path) ?? []);
  }

  /** The id does not depend on the line number if it can be avoided, so that a rewritten file creates no duplicates. */
  private add(entry: Draft, recordId: string | undefined): void {
    const identity = [recordId, entry.at ?? entry.line, entry.kind, entry.text];
    this.entries.push({
      id: sha256(JSON.stringify(identity)).slice(0, 24),
      ...entry,
    });
  }
}
