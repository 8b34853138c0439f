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

// Bundled apart, and run in Temporal's sandbox. Only ids and a job's ticket pass through here.

const HOUR_MS = 3_600_000;
/** Should a signal be lost, the decision is still found. */
const LONGEST_SLEEP_MS = 12 * HOUR_MS;

/** These only need our own stores, and wait for as long as those are away. */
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
  // The signal says nothing: what was decided is read from Postgres.
  setHandler(defineSignal('wake'), () => void (isWoken = true));
  try {
    for (;;) {
      isWoken = false;
      const next = await advance(runId);
      if ('hasEnded' in next) return;
      if ('step' in next) await runStep(runId, next.step);
      else if ('job' in next) await haveJobDone(runId, next.job);
      else if ('carryOut' in next) await carryOut(runId, next.carryOut);
      else await condition(() => isWoken, Math.min(Math.max(next.waitMs, 500), LONGEST_SLEEP_MS));
    }
  } catch (error) {
    const cause = isCancellation(error) ? null : (rootCause(error) ?? 'It failed.');
    await CancellationScope.nonCancellable(() => end(runId, cause === null ? 'cancelled' : 'failed', cause));
    throw error;
  }
}

async function haveJobDone(runId: string, approvalId: string): Promise<void> {
  const order = await orderJob(runId, approvalId);
  if (!order) return;
  const { runJob } = proxyActivities<{ runJob: (ticket: string) => Promise<void> }>({
    taskQueue: order.taskQueue,
    scheduleToStartTimeout: '2h',
    // The runner keeps its own, shorter limit.
    startToCloseTimeout: '7h',
    heartbeatTimeout: '20s',
    retry: { maximumAttempts: 1 },
  });
  await runJob(order.ticket).catch((error: unknown) => {
    if (isCancellation(error)) throw error;
    const cause = error instanceof Error && error.cause;
    if (cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START')
      throw ApplicationFailure.nonRetryable('No runner took the job. Start one with "memory serve --service runner".');
    // A runner that died or lost its way is given the job again, a few times.
    return sleep('5s');
  });
}

export async function scheduledTrigger(projectId: number, loopId: string): Promise<void> {
  await routeScheduled(projectId, loopId, workflowInfo().runId);
}
