import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import type { SessionCli, TokenCounts, UsageReport, TranscriptEntry } from '#contracts';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { TRANSCRIPT_FORMATS } from '../adapters/transcripts.ts';
import { linesOf } from './lines.ts';
import { Recorder, type ReaderState } from './recorder.ts';
import { instantOf, parseFields, type Fields } from './values.ts';

/** These limits make a batch fit one request, and usually one message of the bus. */
const BATCH_LIMITS = { entries: 200, bytes: 512 * 1024 };
const FINGERPRINT_BYTES = 1024;
const HEAD_BYTES = 4 * 2 ** 20;

/** The position at which reading resumes. It is plain data, so that it can be saved. */
export interface Cursor {
  offset: number;
  /** The number of the line at the offset. */
  line: number;
  /**
   * A hash of the bytes at the start and just before the offset, which tells a file that grew from one that was
   * replaced.
   */
  fingerprint: string;
  /** The number of lines that were not a JSON object. */
  unreadable: number;
  known: ReaderState;
}

export interface TranscriptBatch extends Pick<Recorder, 'entries' | 'usage'> {
  /** The offset at which reading began. It is 0 if the file was truncated or replaced. */
  from: number;
  cursor: Cursor;
  isLast: boolean;
}

export interface Transcript extends Omit<ReaderState, 'open' | 'cwd'> {
  entries: TranscriptEntry[];
  tokens: TokenCounts;
  unreadable: number;
}

/**
 * Reads the next batch after a cursor. The entries do not depend on where batches end, or on a half-written last line.
 */
export function readBatch(file: string, saved?: Cursor, most = BATCH_LIMITS): TranscriptBatch {
  const descriptor = openTranscript(file);
  try {
    const isSameFile = saved && fingerprintOf(descriptor, saved.offset) === saved.fingerprint;
    const cursor: Cursor = isSameFile
      ? structuredClone(saved)
      : { offset: 0, line: 1, fingerprint: '', unreadable: 0, known: { state: 'waiting', open: [] } };
    const from = cursor.offset;
    const recorder = new Recorder(cursor.known);
    let isLast = true;
    for (const { text, end, hasNewline } of linesOf(descriptor, from)) {
      const record = text === null ? undefined : parseFields(text);
      if (!record && !hasNewline) break;
      if (record) readRecord(record, cursor.line, recorder, file);
      else if (text?.trim() !== '') cursor.unreadable++;
      cursor.offset = end;
      if (hasNewline) cursor.line++;
      isLast = Math.max(recorder.entries.length, recorder.usage.length) < most.entries && end - from < most.bytes;
      if (!isLast) break;
    }
    cursor.fingerprint = fingerprintOf(descriptor, cursor.offset);
    return { entries: recorder.entries, usage: recorder.usage, from, cursor, isLast };
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Reads a transcript's agent, session and starting folder. Returns undefined if its first lines do not hold them yet.
 */
export function readHead(file: string): (ReaderState & Required<Pick<ReaderState, 'agentCli' | 'folder'>>) | undefined {
  for (let batch: TranscriptBatch | undefined; !batch?.isLast && (batch?.cursor.offset ?? 0) < HEAD_BYTES;) {
    batch = readBatch(file, batch?.cursor, { entries: 1, bytes: 4096 });
    const { known } = batch.cursor;
    if (known.agentCli && known.folder) return { ...known, agentCli: known.agentCli, folder: known.folder };
  }
  return undefined;
}

/** Reads and redacts a whole transcript. Subagents have separate files, which are not read. */
export function readTranscript(file: string): Transcript {
  const batches = [readBatch(file)];
  while (!batches.at(-1)!.isLast) batches.push(readBatch(file, batches.at(-1)!.cursor));
  const { known, unreadable } = batches.at(-1)!.cursor;
  if (!known.agentCli)
    throw new ProblemError(
      'invalid_input',
      `${file} holds no record of Claude Code, Codex or Gemini CLI. Give a .jsonl file as the agent wrote it: UTF-8, not compressed.`,
    );
  const { agentCli, sessionId, subagent, folder, model, branch, state, lastActivityAt } = known;
  return {
    agentCli,
    sessionId,
    subagent,
    folder,
    model,
    branch,
    state,
    lastActivityAt,
    unreadable,
    entries: batches.flatMap(({ entries }) => entries),
    tokens: totalOf(batches.flatMap(({ usage }) => usage)),
  };
}

export function totalOf(usage: UsageReport[]): TokenCounts {
  const total = (field: keyof TokenCounts): number => {
    const largest = new Map<string, number>();
    for (const report of usage) largest.set(report.id, Math.max(report[field], largest.get(report.id) ?? 0));
    return [...largest.values()].reduce((sum, count) => sum + count, 0);
  };
  return {
    input: total('input'),
    cacheRead: total('cacheRead'),
    cacheWrite: total('cacheWrite'),
    output: total('output'),
  };
}

function readRecord(record: Fields, line: number, recorder: Recorder, file: string): void {
  const { known } = recorder;
  recorder.place = { line, at: instantOf(record.timestamp) };
  known.agentCli ??= (Object.keys(TRANSCRIPT_FORMATS) as SessionCli[]).find((name) =>
    TRANSCRIPT_FORMATS[name].recognises(record),
  );
  if (known.agentCli) TRANSCRIPT_FORMATS[known.agentCli].read(record, recorder, file);
}

function openTranscript(file: string): number {
  let descriptor: number;
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    if (hasCode(error, 'ENOENT'))
      throw new ProblemError('not_found', `There is no transcript at ${file}. Check the path.`);
    throw new ProblemError('invalid_input', `Cannot read the transcript: ${messageOf(error)}`);
  }
  if (fstatSync(descriptor).isFile()) return descriptor;
  closeSync(descriptor);
  throw new ProblemError('invalid_input', `${file} is not a file. Give the transcript's own path.`);
}

function fingerprintOf(descriptor: number, offset: number): string {
  const buffer = Buffer.allocUnsafe(Math.min(offset, FINGERPRINT_BYTES));
  const hash = createHash('sha256');
  for (const position of [0, offset - buffer.length])
    hash.update(buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, position)));
  return hash.digest('hex').slice(0, 32);
}
