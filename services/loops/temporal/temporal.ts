import { fileURLToPath } from 'node:url';
import { Injectable, type BeforeApplicationShutdown } from '@nestjs/common';
import type { Client } from '@temporalio/client';
import { messageOf, ProblemError, type Feature } from '#contracts';
import { Config } from '#platform/config';
import { Readiness } from '#platform/health';
import { TemporalServer } from '#platform/temporal-server';
import { startWorker } from '#platform/temporal-worker';
import { LoopActivities } from './activities.ts';

/** The build puts the bundle beside the server's own files. */
const WORKFLOW_BUNDLE = fileURLToPath(new URL('./workflows.cjs', import.meta.url));
const CALL_MS = 10_000;
/** By default gRPC waits up to two minutes between attempts to connect, long after Temporal is back. */
const CHANNEL_ARGS = { 'grpc.max_reconnect_backoff_ms': 5000 };

interface Connected {
  client: Client;
  stop(): Promise<void>;
}

/** Ignores one of the SDK's errors. It compares the name, because importing the class would load the SDK. */
export const unlessNamed =
  (name: string) =>
  (error: unknown): void => {
    if (!(error instanceof Error && error.name === name)) throw error;
  };

/** Marks a failed call as an outage of Temporal, unless the error is already one of ours. */
export const asOutage = (error: unknown): ProblemError =>
  error instanceof ProblemError
    ? error
    : new ProblemError('unavailable', `Temporal cannot be reached: ${messageOf(error)}`);

/** Holds Temporal's client and worker. Neither is loaded until loops are used, since together they take over 100 MB. */
@Injectable()
export class Temporal implements BeforeApplicationShutdown {
  readonly taskQueue: string;

  private isWanted = false;
  private connecting?: Promise<Connected>;
  private connected?: Connected;
  private close?: (error: Error) => void;
  private readonly closing = new Promise<never>((_, reject) => (this.close = reject));

  constructor(
    private readonly config: Config,
    private readonly server: TemporalServer,
    private readonly activities: LoopActivities,
    readiness: Readiness,
  ) {
    readiness.observe('temporal', () => this.isWanted && !server.unavailableReason() && this.ping());
    this.taskQueue = config.settings.MEMORY_TEMPORAL_TASK_QUEUE;
    this.closing.catch(() => undefined);
  }

  feature(): Feature {
    const reason = this.server.unavailableReason();
    return { available: !reason, reason };
  }

  requireUsable(): void {
    const reason = this.server.unavailableReason();
    if (reason) throw new ProblemError('unavailable', reason);
  }

  /** Connects and starts the worker, if that has not been done. */
  async start(): Promise<Client> {
    this.isWanted = true;
    this.connecting ??= this.connect().catch((error: unknown) => {
      this.connecting = undefined;
      throw asOutage(error);
    });
    return (await Promise.race([this.closing, this.connecting])).client;
  }

  async call<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    const client = await this.start();
    return client.withDeadline(Date.now() + CALL_MS, () => request(client));
  }

  async answers(): Promise<boolean> {
    if (this.server.unavailableReason()) return false;
    return this.ping().then(
      () => true,
      () => false,
    );
  }

  /** Fails the calls that wait for a first start, and all later calls, so that none holds up the shutdown. */
  stopWaiting(): void {
    this.close?.(new ProblemError('unavailable', 'The server is stopping. Try again once it has restarted.'));
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.connected?.stop();
  }

  private ping(): Promise<unknown> {
    return this.call((client) => client.workflowService.getSystemInfo({}));
  }

  private async connect(): Promise<Connected> {
    const target = await this.server.reach();
    const { Client, Connection } = await import('@temporalio/client');
    const worker = await startWorker(target, {
      taskQueue: this.taskQueue,
      activities: this.activities.byName,
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
      maxConcurrentActivityTaskExecutions: this.config.settings.MEMORY_LOOP_CONCURRENCY,
      maxCachedWorkflows: 100,
      // Otherwise a workflow waits ten seconds for a worker that has died.
      stickyQueueScheduleToStartTimeout: '1s',
      shutdownForceTime: '3s',
    });
    const { namespace, ...address } = target;
    const client = new Client({ connection: Connection.lazy({ ...address, channelArgs: CHANNEL_ARGS }), namespace });
    const closed = worker.ended.then(async () => {
      // The next call starts a new worker.
      this.connecting = this.connected = undefined;
      await client.connection.close().catch(() => undefined);
    });
    return (this.connected = { client, stop: () => worker.stop().then(() => closed) });
  }
}
