import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import type { SessionCli, SessionUpload } from '#contracts';
import type { Client } from '#contracts/client';
import { ProblemError } from '#contracts/errors';
import { readBatch, type TranscriptBatch } from '../transcripts/read.ts';
import { progressOf, saveProgress, type Progress } from './progress.ts';
import { pathInCheckout, type Checkout } from './watched.ts';

const RESTARTS = 2;

export interface TranscriptFile {
  file: string;
  subagent?: string;
}

export interface LocalSession {
  agentCli: SessionCli;
  sessionId: string;
  project: string;
  checkout: Checkout;
  /** The time at which its repository was set up. */
  since?: string;
  /** If true, the owner has asked for the entries from before the set-up too. */
  isAskedFor?: boolean;
}

export interface Uploaded {
  /**
   * `empty` means that there was nothing to store, and `deleted` that the owner has deleted the session on the server.
   */
  status: 'stored' | 'empty' | 'deleted';
  id: string | null;
  added: number;
  /** Whether the transcript itself says that the agent has left. */
  isDone: boolean;
}

/**
 * Sends what the server lacks of these files. The session's own file goes last, since it marks the session as finished.
 */
export async function uploadSession(
  client: Client,
  session: LocalSession,
  files: TranscriptFile[],
  finished: boolean,
): Promise<Uploaded> {
  const total: Uploaded = { status: 'empty', id: null, added: 0, isDone: false };
  for (const file of files.toSorted((a, b) => Number(!a.subagent) - Number(!b.subagent))) {
    const uploaded = await uploadFile(client, session, file, finished);
    if (uploaded.status !== 'empty') Object.assign(total, uploaded, { added: total.added + uploaded.added });
  }
  return total;
}

async function uploadFile(
  client: Client,
  session: LocalSession,
  { file, subagent }: TranscriptFile,
  finished: boolean,
): Promise<Uploaded> {
  const uploaded: Uploaded = { status: 'empty', id: null, added: 0, isDone: false };
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return uploaded;
  const progress: Progress = { sent: 0, ...progressOf(file), file, checkout: session.checkout };
  if (session.isAskedFor && !progress.isAskedFor)
    Object.assign(progress, { isAskedFor: true, notBefore: undefined, cursor: undefined });
  if (!progress.isAskedFor && session.since && stats.birthtimeMs < Date.parse(session.since))
    progress.notBefore = session.since;

  for (let restarts = 0; restarts <= RESTARTS;) {
    const batch = readBatch(file, progress.cursor);
    uploaded.isDone = !subagent && batch.isLast && batch.cursor.known.state === 'done';
    const isEnd = batch.isLast && (finished || uploaded.isDone);
    if (batch.from === 0) progress.sent = 0;
    const upload = uploadOf(session, subagent, batch, progress);
    if (isEnd && !subagent) upload.finishedAt = new Date().toISOString();

    if (upload.entries.length + upload.usage.length > 0 || (batch.isLast && progress.sent > 0)) {
      const { status, id, added } = await client.appendToSession({ project: session.project, upload });
      if (status === 'gap') {
        progress.cursor = undefined;
        restarts++;
        continue;
      }
      Object.assign(uploaded, { status, id, added: uploaded.added + added });
      progress.sent = upload.to;
    }
    progress.cursor = batch.cursor;
    if (isEnd) progress.finishedAtChange = stats.mtimeMs;
    saveProgress(progress);
    if (batch.isLast || uploaded.status === 'deleted') return uploaded;
  }
  throw new ProblemError(
    'conflict',
    `The server reported a gap in ${file} each time that it was sent from its start. Try again in a moment.`,
  );
}

function uploadOf(
  { agentCli, sessionId, checkout }: LocalSession,
  subagent: string | undefined,
  { entries, usage, cursor }: TranscriptBatch,
  { sent, notBefore }: Progress,
): SessionUpload {
  const isRecent = ({ at }: { at: string | null }): boolean => !notBefore || (at !== null && at >= notBefore);
  const { state, model, branch, lastActivityAt } = cursor.known;
  return {
    agentCli,
    agentSessionId: sessionId,
    subagent,
    state,
    model,
    branch,
    lastActivityAt,
    hostname: hostname() || 'unknown',
    from: sent,
    to: cursor.offset,
    entries: entries
      .filter(isRecent)
      .map((entry) => ({ ...entry, files: entry.files?.map((path) => pathInCheckout(path, checkout)) })),
    usage: usage.filter(isRecent),
  };
}
