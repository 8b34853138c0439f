import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import type { SessionCli, TokenCounts, UsageReport, TranscriptEntry } from '#contracts';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { TRANSCRIPT_FORMATS } from '../adapters/transcripts.ts';
import { linesOf } from './lines.ts';
import { Recorder, type Known } from './recorder.ts';
import { instantOf, parseFields, type Fields } from './values.ts';

/** These limits make a batch fit one request, and usually one message of the bus. */
const STRETCH = { entries: 200, bytes: 512 * 1024 };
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
  known: Known;
}

export interface Stretch extends Pick<Recorder, 'entries' | 'usage'> {
  /** The offset at which reading began. It is 0 if the file was truncated or replaced. */
  from: number;
  cursor: Cursor;
  isLast: boolean;
}

export interface Transcript extends Omit<Known, 'open' | 'cwd'> {
  entries: TranscriptEntry[];
  tokens: TokenCounts;
  unreadable: number;
}

/**
 * Reads the next batch after a cursor. The entries do not depend on where batches end, or on a half-written last line.
 */
export function readStretch(file: string, saved?: Cursor, most = STRETCH): Stretch {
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
export function readHead(file: string): (Known & Required<Pick<Known, 'agentCli' | 'folder'>>) | undefined {
  for (let stretch: Stretch | undefined; !stretch?.isLast && (stretch?.cursor.offset ?? 0) < HEAD_BYTES;) {
    stretch = readStretch(file, stretch?.cursor, { entries: 1, bytes: 4096 });
    const { known } = stretch.cursor;
    if (known.agentCli && known.folder) return { ...known, agentCli: known.agentCli, folder: known.folder };
  }
  return undefined;
}

/** Reads and redacts a whole transcript. Subagents have separate files, which are not read. */
export function readTranscript(file: string): Transcript {
  const stretches = [readStretch(file)];
  while (!stretches.at(-1)!.isLast) stretches.push(readStretch(file, stretches.at(-1)!.cursor));
  const { known, unreadable } = stretches.at(-1)!.cursor;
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
    entries: stretches.flatMap(({ entries }) => entries),
    tokens: totalOf(stretches.flatMap(({ usage }) => usage)),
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
