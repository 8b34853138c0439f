import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Injectable, Res, type OnModuleDestroy } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { messageOf } from '#contracts';
import { Bus } from './bus/bus.ts';
import { Database } from './database/database.ts';

/** A check throws if something is wrong. */
type Check = () => unknown;
type Findings = Record<string, string>;

const CHECK_MS = 4000;

/**
 * Holds the required checks, whose failure makes the process unready, and the optional ones, which only mark it
 * degraded.
 */
@Injectable()
export class Readiness implements OnModuleDestroy {
  private readonly required = new Map<string, Check>();
  private readonly observed = new Map<string, Check>();

  constructor(database: Database, bus: Bus) {
    this.required.set('database', () => database.query('SELECT 1'));
    this.required.set('bus', () => bus.isConnected() || Promise.reject(new Error('NATS cannot be reached.')));
  }

  observe(name: string, check: Check): void {
    this.observed.set(name, check);
  }

  onModuleDestroy(): void {
    this.required.set('process', () => Promise.reject(new Error('It is shutting down.')));
  }

  async findings(): Promise<{ failures: Findings; degraded: Findings }> {
    const [failures, degraded] = await Promise.all([failuresOf(this.required), failuresOf(this.observed)]);
    return { failures, degraded };
  }
}

async function failuresOf(checks: Map<string, Check>): Promise<Findings> {
  const failures: Findings = {};
  const late = sleep(CHECK_MS, 'It does not answer.', { ref: false });
  await Promise.all(
    [...checks].map(async ([name, check]) => {
      const failure = await Promise.race([
        late,
        Promise.resolve()
          .then(check)
          .then(() => undefined, messageOf),
      ]);
      if (failure) failures[name] = failure;
    }),
  );
  return failures;
}

@Controller()
export class HealthController {
  constructor(private readonly readiness: Readiness) {}

  @Get('healthz')
  alive(): object {
    return { status: 'ok', pid: process.pid };
  }

  @Get('readyz')
  async ready(@Res({ passthrough: true }) reply: FastifyReply): Promise<object> {
    const { failures, degraded } = await this.readiness.findings();
    if (Object.keys(failures).length === 0)
      return Object.keys(degraded).length === 0 ? { status: 'ok' } : { status: 'degraded', degraded };
    reply.status(503);
    return { status: 'unavailable', failures };
  }
}
