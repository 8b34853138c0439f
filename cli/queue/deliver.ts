import { existsSync } from 'node:fs';
import type { SessionCli } from '#contracts';
import type { Client } from '#contracts/client';
import { hasCode, isOutage, messageOf, unless } from '#contracts/errors';
import { TRANSCRIPT_FORMATS } from '../adapters/transcripts.ts';
import { finishWorkspace, observe, reportWorkspace, sentNow } from '../agents/workspace.ts';
import { reportDefaultBranch } from '#checkout/anchors/report';
import { tryToLock } from '../connection/home-lock.ts';
import { forgetOldSessions } from '../hook/session-state.ts';
import { uploadTranscript } from '../watcher/upload-transcript.ts';
import { followHistory } from './history.ts';
import {
  hasDueJobs,
  isDue,
  isQueued,
  queuedJobs,
  recordFailure,
  removeJob,
  type Job,
  type QueuedJob,
} from './queue.ts';
import { sendTelling } from './tellings.ts';

export const QUEUE_LOCK = 'queue.lock';
/**
 * Older jobs are dropped, since the agent has deleted its transcript and the server has closed the workspace by then.
 */
const KEPT_MS = 30 * 86_400_000;

export interface Delivery {
  delivered: QueuedJob[];
  failed: (QueuedJob & { reason: string })[];
}

/**
 * Delivers the wanted jobs in order, including those that arrive meanwhile. The caller holds the queue's lock. A job is
 * removed only after the server has it, and the server ignores a duplicate.
 */
export async function deliverJobs(
  connect: () => Promise<Client>,
  isWanted: (job: Job) => boolean,
  onJob?: (job: Job) => void,
): Promise<Delivery> {
  forgetOldSessions();
  for (const { id, at } of queuedJobs()) if (Date.now() - Date.parse(at) > KEPT_MS) removeJob(id);
  const delivery: Delivery = { delivered: [], failed: [] };
  let client: Promise<Client> | undefined;
  let outage: Error | undefined;
  for (const job of eachOnce(isWanted)) {
    onJob?.(job);
    try {
      if (outage) throw outage;
      await deliver(await (client ??= connect()), job).catch((error: unknown) => {
        // A reader may not report a workspace, so that job is dropped.
        if (!hasCode(error, 'forbidden') || job.kind.endsWith('transcript')) throw error;
      });
      removeJob(job.id);
      delivery.delivered.push(job);
    } catch (error) {
      if (isOutage(error)) outage = error as Error;
      recordFailure(job, messageOf(error));
      delivery.failed.push({ ...job, reason: messageOf(error) });
    }
  }
  return delivery;
}

function* eachOnce(isWanted: (job: Job) => boolean): Generator<QueuedJob> {
  const tried = new Set<string>();
  for (let jobs; (jobs = queuedJobs().filter((job) => !tried.has(job.id) && isWanted(job))).length > 0;) {
    for (const job of jobs) {
      tried.add(job.id);
      if (isQueued(job.id)) yield job;
    }
  }
}

/** Returns at once if another delivery holds the lock. So each delivery checks for new jobs after it unlocks. */
export async function deliverDueJobs(connect: () => Promise<Client>): Promise<void> {
  for (let unlock; hasDueJobs() && (unlock = tryToLock(QUEUE_LOCK));) await deliverJobs(connect, isDue).finally(unlock);
}

async function deliver(client: Client, job: Job): Promise<unknown> {
  const { kind, at, project, place, agentCli, transcript, telling } = job;
  if (telling) return sendTelling(client, project, telling);
  const [folder, sessionId] = [place.worktreePath, place.agentSessionId ?? ''];
  if (kind === 'transcript' || kind === 'last-transcript') {
    const checkout = { remote: place.repository, roots: [folder] };
    await uploadTranscript(client, project, {
      agentCli: agentCli in TRANSCRIPT_FORMATS ? (agentCli as SessionCli) : undefined,
      sessionId,
      file: transcript!,
      folder,
      checkout,
      finished: kind !== 'transcript',
    });
    const arrival = { project, agentSessionId: sessionId, isPending: false };
    return (
      kind === 'last-transcript' && client.expectSession(arrival).catch(unless('forbidden')).catch(unless('not_found'))
    );
  }
  if (kind === 'history') return existsSync(folder) && followHistory(folder, client, project);
  // A worktree is often removed when its session ends.
  const seen = existsSync(folder) ? await observe(folder, { sessionId, agentCli }, new Date(at)) : null;
  if (!seen)
    return kind === 'finish' && client.finishWorkspace({ project, ...place, agentCli, observedAt: at, ...sentNow() });
  if (kind === 'verify') return reportDefaultBranch(folder, client, project);
  if (kind === 'heartbeat') return client.heartbeatWorkspace({ project, ...seen, ...sentNow() });
  return (kind === 'start' ? reportWorkspace : finishWorkspace)(client, project, seen);
}
