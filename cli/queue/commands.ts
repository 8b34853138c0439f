import { setTimeout as sleep } from 'node:timers/promises';
import { ProblemError } from '#contracts/errors';
import { asAgent } from '../connection/agent-connection.ts';
import { connect } from '../connection/connect.ts';
import { tryToLock } from '../connection/home-lock.ts';
import { EXIT_CODES } from '../exit-codes.ts';
import { endChildrenAtExit } from '../hook/deadline.ts';
import { lastHookFailure, type HookFailure } from '../hook/health.ts';
import { clearProgress, progress, warn } from '../render/notes.ts';
import { counted, fields, minuteOf, oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { deliverDueJobs, deliverJobs, QUEUE_LOCK } from './deliver.ts';
import { queuedJobs, serverName, type Job, type QueuedJob } from './queue.ts';

const TIMEOUT_MS = { connecting: 5000, all: 120_000 };

export interface QueueSummary {
  pending: number;
  jobs: QueuedJob[];
  lastHookFailure: HookFailure | null;
}

const isForThisServer = ({ server }: Job): boolean => server === serverName();

export function queueSummary(): QueueSummary {
  const jobs = queuedJobs();
  return { pending: jobs.length, jobs, lastHookFailure: lastHookFailure() };
}

/** Returns the rows for `fields`. */
export function queueFields({ pending, jobs, lastHookFailure: failure }: QueueSummary): Record<string, string | null> {
  const elsewhere = jobs.filter((job) => !isForThisServer(job)).length;
  const advice = pending > elsewhere ? '; "memory automation flush" delivers them' : '';
  return {
    queue: `${counted(pending, 'job')} waiting${elsewhere > 0 ? `, ${elsewhere} of them for another server` : ''}${advice}`,
    'last hook failed': failure && `${minuteOf(failure.at)}: ${failure.message}`,
  };
}

function jobTable(jobs: QueuedJob[]): string {
  const rows = jobs.map(({ at, kind, server, project, place, failure }) => [
    minuteOf(at),
    kind,
    server,
    project,
    place.worktreePath,
    failure?.message ?? '',
  ]);
  return rows.length > 0 ? `\n\n${table(['since', 'job', 'server', 'project', 'worktree', 'last failure'], rows)}` : '';
}

export function showQueue(session: Session): void {
  const summary = queueSummary();
  session.print(summary, () => fields(queueFields(summary)) + jobTable(summary.jobs));
}

export async function flush(session: Session, { dryRun = false }: { dryRun?: boolean }): Promise<void> {
  if (dryRun) {
    const jobs = queuedJobs().filter(isForThisServer);
    const outcome = { dryRun, delivered: jobs, failed: [], pending: queuedJobs().length };
    return session.print(outcome, () => `Would deliver ${counted(jobs.length, 'job')}.${jobTable(jobs)}`);
  }
  let unlock;
  for (; !(unlock = tryToLock(QUEUE_LOCK)); await sleep(100)) progress('Waiting for a delivery that is under way…');
  const client = async () => (await asAgent(await session.connection())).client;
  const { delivered, failed } = await deliverJobs(client, isForThisServer, ({ kind }) =>
    progress(`Delivering: ${kind}`),
  ).finally(unlock);
  clearProgress();
  const pending = queuedJobs().length;
  for (const reason of new Set(failed.map((job) => job.reason))) warn(oneLine(reason));
  if (failed.length > 0) session.exitCode = EXIT_CODES.failed;
  session.print(
    { dryRun, delivered, failed, pending },
    () => `Delivered ${counted(delivered.length, 'job')}; ${pending} waiting.`,
  );
}

/** Hooks start this in the background. It exits after a time limit, even if the server hangs. */
export async function deliverInBackground(): Promise<void> {
  endChildrenAtExit();
  setTimeout(() => process.exit(), TIMEOUT_MS.all).unref();
  const giveUp = async (): Promise<never> => {
    await sleep(TIMEOUT_MS.connecting);
    throw new ProblemError('unavailable', 'The server does not answer. Check it with "memory doctor".');
  };
  await deliverDueJobs(async () => (await Promise.race([connect({ start: false }).then(asAgent), giveUp()])).client);
  process.exit();
}
