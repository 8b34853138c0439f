import { setTimeout as sleep } from 'node:timers/promises';
import {
  hasCode,
  messageOf,
  ProblemError,
  RUNNER_JOB_PATH,
  RunnerJob,
  runnerQueueOf,
  type RunnerResult,
} from '#contracts';
import type { Environment, Settings } from '#platform/config';
import type { TemporalTarget } from '#platform/temporal-server';
import { startWorker, withHeartbeats, type RunningWorker } from '#platform/temporal-worker';
import { agentOf } from './agents.ts';
import { removeAbandoned } from './clone.ts';
import { doJob } from './job.ts';
import type { Sandbox } from './sandbox/sandbox.ts';

const REQUEST_MS = 90_000;
const RESULT_RETRY_SECONDS = [1, 2, 5, 10, 20];

interface Options {
  runner: string;
  gatewayUrl: string;
  temporal: TemporalTarget;
  settings: Settings;
  environment: Environment;
  sandbox?: Sandbox;
}

/** Takes jobs from its own task queue, one at a time. Its only credential is each job's ticket. */
export async function startRunner({
  runner,
  gatewayUrl,
  temporal,
  settings,
  environment,
  sandbox,
}: Options): Promise<RunningWorker> {
  await removeAbandoned();
  const agent = agentOf(runner, settings, environment);
  const runJob = (ticket: string): Promise<void> =>
    withHeartbeats(async ({ signal }) => {
      const ask = async (query: string, result?: RunnerResult): Promise<unknown> => {
        const response = await fetch(`${gatewayUrl.replace(/\/+$/, '')}${RUNNER_JOB_PATH}${query}`, {
          ...(result && { method: 'POST', body: JSON.stringify(result) }),
          headers: { authorization: `Bearer ${ticket}` },
          signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)]),
        }).catch((error: unknown) => {
          throw new ProblemError(
            'unavailable',
            `The runner cannot reach the gateway (${messageOf(error)}). Check its MEMORY_URL.`,
          );
        });
        if (!response.ok)
          throw new ProblemError(
            response.status > 500 ? 'unavailable' : 'forbidden',
            `The gateway refused the runner with HTTP ${response.status}. Check its MEMORY_URL, and that the run was not cancelled.`,
          );
        return response.json();
      };
      const job = RunnerJob.parse(await ask(''));
      async function* pack(): AsyncGenerator<Buffer> {
        for (let part = 0; part < job.parts; part++)
          yield Buffer.from(((await ask(`?part=${part}`)) as { bytes: string }).bytes, 'base64');
      }
      const result = await doJob(job, pack(), { agent, sandbox, minutes: settings.MEMORY_RUNNER_MINUTES, signal });
      // The result is retried, since the agent's work is too costly to lose while the gateway restarts.
      for (const seconds of RESULT_RETRY_SECONDS) {
        try {
          return void (await ask('', result));
        } catch (error) {
          if (!hasCode(error, 'unavailable')) throw error;
          await sleep(1000 * seconds, undefined, { signal });
        }
      }
      await ask('', result);
    });
  return startWorker(temporal, {
    taskQueue: runnerQueueOf(settings.MEMORY_TEMPORAL_TASK_QUEUE),
    activities: { runJob },
    maxConcurrentActivityTaskExecutions: 1,
    maxHeartbeatThrottleInterval: '1s',
    shutdownForceTime: '10s',
  });
}
