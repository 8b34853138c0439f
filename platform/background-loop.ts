import { setTimeout as sleep } from 'node:timers/promises';
import { Logger, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf } from '#contracts';
import { isDiskFull } from '#contracts/disk-full';

/** This pause lets several wake-ups share one round, and lets requests run between rounds. */
const PAUSE_MS = 5;

/** Runs `round` until it reports no more work, then waits to be woken or for the interval. Rounds never overlap. */
export class BackgroundLoop {
  private readonly logger: Logger;
  private stopped = false;
  private woken = false;
  private interrupt?: () => void;
  private running?: Promise<void>;

  constructor(
    name: string,
    private readonly intervalMs: number,
    private readonly round: () => Promise<boolean | void>,
  ) {
    this.logger = new Logger(name);
  }

  start(): void {
    this.running ??= this.run();
  }

  wake(): void {
    this.woken = true;
    this.interrupt?.();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.wake();
    await this.running;
  }

  private async run(): Promise<void> {
    while (!this.stopped) {
      this.woken = false;
      const hasMore = await this.round().catch((error: unknown) => {
        // A full disk is not logged, since every loop would repeat it every few seconds in a log that has no room
        // either.
        if (!isDiskFull(error)) this.logger.warn(`Will try again: ${messageOf(error)}`);
      });
      if (!hasMore) await this.rest();
      await sleep(PAUSE_MS);
    }
  }

  private rest(): Promise<void> {
    if (this.woken) return Promise.resolve();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.intervalMs);
      this.interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

/** A provider whose loop runs for as long as the application does. */
export abstract class BackgroundService implements OnApplicationBootstrap, OnModuleDestroy {
  protected abstract readonly loop: BackgroundLoop;

  onApplicationBootstrap(): void {
    this.loop.start();
  }

  onModuleDestroy(): Promise<void> {
    return this.loop.stop();
  }
}
