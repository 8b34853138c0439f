import { z } from 'zod';
import {
  SessionCounts,
  SessionSummary,
  TokenCounts,
  TRANSCRIPT_LIMITS,
  type SessionUpload,
  type TranscriptEntry,
} from '#contracts';

/** The record holds everything about a session except its entries. */
export const SessionRecord = SessionSummary.pick({
  hostname: true,
  state: true,
  model: true,
  branch: true,
  files: true,
  startedAt: true,
  lastActivityAt: true,
  finishedAt: true,
}).extend({
  tokens: TokenCounts,
  counts: SessionCounts,
  /** This counts the bytes received of each subagent's file. The key '' stands for the session's own file. */
  received: z.array(z.tuple([z.string(), z.int()])),
  /** This is the time and file offset of the upload that set the state, model and branch. */
  reported: z.object({ at: z.string(), to: z.int() }),
  /** This is the number of entries when the session was last announced as finished. */
  announced: z.int(),
  /** This is true if entries were added with a token that cannot read its owner's user model. */
  hasLesserUploader: z.boolean().optional(),
});
export type SessionRecord = z.infer<typeof SessionRecord>;

export function receivedOf(record: SessionRecord | undefined, subagent = ''): number {
  return new Map(record?.received).get(subagent) ?? 0;
}

export function newRecord({ hostname, entries, lastActivityAt }: SessionUpload): SessionRecord {
  const startedAt = withMilliseconds(entries[0]?.at ?? lastActivityAt ?? new Date().toISOString());
  return {
    hostname,
    state: 'working',
    model: null,
    branch: null,
    files: [],
    startedAt,
    lastActivityAt: startedAt,
    finishedAt: null,
    tokens: { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 },
    counts: { entries: 0, prompts: 0, commands: 0, edits: 0, failures: 0 },
    received: [],
    reported: { at: '', to: 0 },
    announced: 0,
  };
}

/** Returns the record after an upload whose new entries are `added`. A repeated or late upload changes nothing. */
export function withUpload(record: SessionRecord, upload: SessionUpload, added: TranscriptEntry[]): SessionRecord {
  const at = upload.lastActivityAt ? withMilliseconds(upload.lastActivityAt) : '';
  const times = [
    record.startedAt,
    record.lastActivityAt,
    at,
    ...added.map((entry) => entry.at && withMilliseconds(entry.at)),
  ]
    .filter((time): time is string => !!time)
    .sort();
  const isLatest =
    !upload.subagent && (at > record.reported.at || (at === record.reported.at && upload.to > record.reported.to));
  const bytes = Math.max(upload.to, receivedOf(record, upload.subagent));
  const edited = added.flatMap(({ outcome, files = [] }) => (outcome === 'ok' ? files.filter(isInCheckout) : []));
  return {
    ...record,
    ...(isLatest && {
      state: upload.state,
      model: upload.model ?? record.model,
      branch: upload.branch ?? record.branch,
      reported: { at, to: upload.to },
    }),
    files: [...new Set([...record.files, ...edited])].slice(0, TRANSCRIPT_LIMITS.filesOfSession),
    startedAt: times[0]!,
    lastActivityAt: times.at(-1)!,
    finishedAt: finishOf(record, upload, added),
    counts: withEntries(record.counts, added),
    received: [...new Map(record.received).set(upload.subagent ?? '', bytes)],
  };
}

/** A transcript lags behind its agent, so only an entry from after the finish reopens a session. */
function finishOf({ finishedAt }: SessionRecord, upload: SessionUpload, added: TranscriptEntry[]): string | null {
  const staysFinished =
    finishedAt !== null && added.every(({ at }) => at !== null && withMilliseconds(at) <= finishedAt);
  return staysFinished ? finishedAt : upload.finishedAt ? withMilliseconds(upload.finishedAt) : null;
}

function withEntries(counts: SessionCounts, added: TranscriptEntry[]): SessionCounts {
  const count = (test: (entry: TranscriptEntry) => boolean): number => added.filter(test).length;
  return {
    entries: counts.entries + added.length,
    prompts: counts.prompts + count(({ kind }) => kind === 'prompt'),
    commands: counts.commands + count(({ kind, outcome }) => kind === 'command' && outcome !== 'rejected'),
    edits: counts.edits + count(({ kind, outcome }) => kind === 'edit' && outcome === 'ok'),
    failures: counts.failures + count(({ outcome }) => outcome === 'failed'),
  };
}

/** Adds milliseconds to a time, so that times can be compared as strings. */
const withMilliseconds = (instant: string): string => new Date(instant).toISOString();

/** Paths outside the checkout are private to the session's owner. */
export const isInCheckout = (path: string): boolean => !/^(?:[\\/~]|[a-z]:[\\/]|\.\.[\\/])/i.test(path);
