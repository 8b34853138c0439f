import { Controller, Get, Injectable, Res, type OnModuleDestroy } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { messageOf } from '#contracts';
import { Bus } from './bus/bus.ts';
import { Database } from './database/database.ts';

/** What must hold for this process to do its work. A check throws if it does not. */
@Injectable()
export class Readiness implements OnModuleDestroy {
  private readonly checks = new Map<string, () => unknown>();

  constructor(database: Database, bus: Bus) {
    this.require('database', () => database.query('SELECT 1'));
    this.require('bus', () => bus.isConnected() || Promise.reject(new Error('NATS cannot be reached.')));
  }

  require(name: string, check: () => unknown): void {
    this.checks.set(name, check);
  }

  onModuleDestroy(): void {
    this.require('process', () => Promise.reject(new Error('It is shutting down.')));
  }

  async failures(): Promise<Record<string, string>> {
    const failures: Record<string, string> = {};
    for (const [name, check] of this.checks) {
      try {
        await check();
      } catch (error) {
        failures[name] = messageOf(error);
      }
    }
    return failures;
  }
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
    const failures = await this.readiness.failures();
    if (Object.keys(failures).length === 0) return { status: 'ok' };
    reply.status(503);
    return { status: 'unavailable', failures };
  }
}
