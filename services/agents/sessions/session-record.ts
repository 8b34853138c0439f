import { z } from 'zod';
import {
  SessionCounts,
  SessionSummary,
  TokenCounts,
  TRANSCRIPT_LIMITS,
  type SessionUpload,
  type TranscriptEntry,
} from '#contracts';

/** All that is kept of a session besides its entries. */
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
  /** How many bytes of each file have arrived: by subagent, with '' for the session's own. */
  received: z.array(z.tuple([z.string(), z.int()])),
  /** The place in its own file from which the state, model and branch come. */
  reported: z.object({ at: z.string(), to: z.int() }),
  /** How many entries it had when it was last announced as finished. */
  announced: z.int(),
  /** A token that does not open its owner's user model has added entries. */
  hasLesserUploader: z.boolean().optional(),
});
export type SessionRecord = z.infer<typeof SessionRecord>;

export function receivedOf(record: SessionRecord | undefined, subagent = ''): number {
  return new Map(record?.received).get(subagent) ?? 0;
}

export function newRecord({ hostname, entries, lastActivityAt }: SessionUpload): SessionRecord {
  const startedAt = exact(entries[0]?.at ?? lastActivityAt ?? new Date().toISOString());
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

/** The record after an upload, of whose entries `added` were new. One that is repeated or overtaken changes nothing. */
export function withUpload(record: SessionRecord, upload: SessionUpload, added: TranscriptEntry[]): SessionRecord {
  const at = upload.lastActivityAt ? exact(upload.lastActivityAt) : '';
  const times = [record.startedAt, record.lastActivityAt, at, ...added.map((entry) => entry.at && exact(entry.at))]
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

/** A transcript lags behind its agent, so only what happened after the end opens a session again. */
function finishOf({ finishedAt }: SessionRecord, upload: SessionUpload, added: TranscriptEntry[]): string | null {
  const staysFinished = finishedAt !== null && added.every(({ at }) => at !== null && exact(at) <= finishedAt);
  return staysFinished ? finishedAt : upload.finishedAt ? exact(upload.finishedAt) : null;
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

/** With milliseconds, so that times compare as text. */
const exact = (instant: string): string => new Date(instant).toISOString();

/** What lies outside is its owner's business. */
export const isInCheckout = (path: string): boolean => !/^(?:[\\/~]|[a-z]:[\\/]|\.\.[\\/])/i.test(path);
