import { Logger } from '@nestjs/common';
import type { WorkerOptions } from '@temporalio/worker';
import { messageOf } from '#contracts';
import type { TemporalTarget } from './temporal-server.ts';

const HEARTBEAT_MS = 3000;

export interface RunningWorker {
  /** This resolves when the worker ends, for whatever reason. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

let isRuntimeInstalled = false;

/** The SDK is loaded only here, since it takes over 100 MB. */
export async function startWorker(
  { namespace, ...target }: TemporalTarget,
  options: WorkerOptions,
): Promise<RunningWorker> {
  const { NativeConnection, Runtime, DefaultLogger, Worker } = await import('@temporalio/worker');
  const logger = new Logger('Temporal');
  if (!isRuntimeInstalled) {
    Runtime.install({
      logger: new DefaultLogger('WARN', ({ message }) => logger.debug(message)),
      shutdownSignals: [],
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    });
    isRuntimeInstalled = true;
  }
  const connection = await NativeConnection.connect(target);
  const worker = await Worker.create({ connection, namespace, ...options }).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  const ended = worker
    .run()
    .catch((error: unknown) => logger.warn(`The worker has ended: ${messageOf(error)}`))
    .then(() => connection.close().catch(() => undefined));
  const stop = (): Promise<void> => {
    if (worker.getState() === 'RUNNING') worker.shutdown();
    return ended;
  };
  return { ended, stop };
}

/** Sends an activity's heartbeats. Without them Temporal takes it for dead, and cannot tell it of a cancellation. */
export async function withHeartbeats<Result>(
  work: (attempt: { number: number; signal: AbortSignal }) => Promise<Result>,
): Promise<Result> {
  const context = (await import('@temporalio/activity')).Context.current();
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await work({ number: context.info.attempt, signal: context.cancellationSignal });
  } finally {
    clearInterval(timer);
  }
}
