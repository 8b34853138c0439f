import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  isCancellation,
  proxyActivities,
  rootCause,
  setHandler,
  sleep,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from './activities.ts';

// This file is bundled separately and runs in Temporal's sandbox. Only ids and a job's ticket pass through it.

const HOUR_MS = 3_600_000;
/** A workflow wakes at least this often, so that it finds a decision even if the signal was lost. */
const MAX_SLEEP_MS = 12 * HOUR_MS;

/** These activities need only our own stores, so they are retried for as long as those are unavailable. */
const { advance, end, routeScheduled } = proxyActivities<Activities>({
  startToCloseTimeout: '90s',
  heartbeatTimeout: '10s',
  retry: { maximumInterval: '1m' },
});
const { runStep, orderJob, carryOut } = proxyActivities<Activities>({
  startToCloseTimeout: '30m',
  heartbeatTimeout: '10s',
  retry: { initialInterval: '2s', backoffCoefficient: 3, maximumAttempts: 6 },
});

export async function loopRun(runId: string): Promise<void> {
  let isWoken = false;
  // The `wake` signal has no payload: the workflow rereads its state from Postgres.
  setHandler(defineSignal('wake'), () => void (isWoken = true));
  try {
    for (;;) {
      isWoken = false;
      const next = await advance(runId);
      if ('hasEnded' in next) return;
      if ('step' in next) await runStep(runId, next.step);
      else if ('job' in next) await runJobOnRunner(runId, next.job);
      else if ('carryOut' in next) await carryOut(runId, next.carryOut);
      else await condition(() => isWoken, Math.min(Math.max(next.waitMs, 500), MAX_SLEEP_MS));
    }
  } catch (error) {
    const cause = isCancellation(error)
      ? null
      : (rootCause(error) ?? "The run failed without a message. Check the server's log.");
    await CancellationScope.nonCancellable(() => end(runId, cause === null ? 'cancelled' : 'failed', cause));
    throw error;
  }
}

async function runJobOnRunner(runId: string, approvalId: string): Promise<void> {
  const order = await orderJob(runId, approvalId);
  if (!order) return;
  const { runJob } = proxyActivities<{ runJob: (ticket: string) => Promise<void> }>({
    taskQueue: order.taskQueue,
    scheduleToStartTimeout: '2h',
    // The runner enforces its own, shorter limit.
    startToCloseTimeout: '7h',
    heartbeatTimeout: '20s',
    retry: { maximumAttempts: 1 },
  });
  await runJob(order.ticket).catch((error: unknown) => {
    if (isCancellation(error)) throw error;
    const cause = error instanceof Error && error.cause;
    if (cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START')
      throw ApplicationFailure.nonRetryable('No runner took the job. Start one with "memory serve --service runner".');
    // If the runner died or lost its connection, the job is ordered again, up to a limit.
    return sleep('5s');
  });
}

export async function scheduledTrigger(projectId: number, loopId: string): Promise<void> {
  await routeScheduled(projectId, loopId, workflowInfo().runId);
}
