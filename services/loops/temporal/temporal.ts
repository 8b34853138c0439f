import { fileURLToPath } from 'node:url';
import { Injectable, type BeforeApplicationShutdown, type OnModuleDestroy } from '@nestjs/common';
import type { Client } from '@temporalio/client';
import { messageOf, ProblemError, type Feature } from '#contracts';
import { Config } from '#platform/config';
import { Readiness } from '#platform/health';
import { TemporalServer } from '#platform/temporal-server';
import { startWorker } from '#platform/temporal-worker';

/** The build puts it beside the server's own files. */
const WORKFLOW_BUNDLE = fileURLToPath(new URL('./workflows.cjs', import.meta.url));
const CALL_MS = 10_000;

interface Connected {
  client: Client;
  stop(): Promise<void>;
}

/** Passes over one of the SDK's errors. By name, since importing its class would load the SDK. */
export const unlessNamed =
  (name: string) =>
  (error: unknown): void => {
    if (!(error instanceof Error && error.name === name)) throw error;
  };

/** The client and the worker. Neither is loaded until loops are used, since together they take over 100 MB. */
@Injectable()
export class Temporal implements OnModuleDestroy, BeforeApplicationShutdown {
  activities: object = {};
  readonly taskQueue: string;

  private isWanted = false;
  private connecting?: Promise<Connected>;
  private connected?: Connected;
  private close?: (error: Error) => void;
  private readonly closing = new Promise<never>((_, reject) => (this.close = reject));

  constructor(
    private readonly config: Config,
    private readonly server: TemporalServer,
    readiness: Readiness,
  ) {
    readiness.observe(
      'temporal',
      () =>
        this.isWanted && !server.unavailableReason() && this.call((client) => client.workflowService.getSystemInfo({})),
    );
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
      throw error instanceof ProblemError
        ? error
        : new ProblemError('unavailable', `Temporal cannot be reached: ${messageOf(error)}`);
    });
    return (await Promise.race([this.closing, this.connecting])).client;
  }

  async call<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    const client = await this.start();
    return client.withDeadline(Date.now() + CALL_MS, () => request(client));
  }

  /** Whoever waits for a first start lets go, so that it does not hold up the shutdown. */
  onModuleDestroy(): void {
    this.close?.(new ProblemError('unavailable', 'The server is stopping.'));
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.connected?.stop();
  }

  private async connect(): Promise<Connected> {
    const target = await this.server.reach();
    const { Client, Connection } = await import('@temporalio/client');
    const worker = await startWorker(target, {
      taskQueue: this.taskQueue,
      activities: this.activities,
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
      maxConcurrentActivityTaskExecutions: this.config.settings.MEMORY_LOOP_CONCURRENCY,
      maxCachedWorkflows: 100,
      // Otherwise a workflow waits ten seconds for a worker that has died.
      stickyQueueScheduleToStartTimeout: '1s',
      shutdownForceTime: '3s',
    });
    const { namespace, ...address } = target;
    const client = new Client({ connection: Connection.lazy(address), namespace });
    const closed = worker.ended.then(async () => {
      // The next use starts another.
      this.connecting = this.connected = undefined;
      await client.connection.close().catch(() => undefined);
    });
    return (this.connected = { client, stop: () => worker.stop().then(() => closed) });
  }
}
