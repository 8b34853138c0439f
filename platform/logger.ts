import type { LoggerService } from '@nestjs/common';
import { destination, pino, type Logger } from 'pino';
import { hasCode, messageOf } from '#contracts';
import { unlessDiskFull } from '#contracts/disk-full';
import { currentIds } from './tracing.ts';

/** Writes JSON lines for Nest's `Logger`. Callers log ids and messages, and never a memory's text or a query. */
export class JsonLogger implements LoggerService {
  private readonly lines: Logger;

  constructor(level: string, target: string | number) {
    this.lines = pino(
      { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
      destination({ dest: target, sync: true, mode: 0o600 }).on('error', (error) => {
        // On a full disk, lines wait until there is room. Pino itself stops writing to a broken pipe.
        if (!hasCode(error, 'EPIPE')) unlessDiskFull(error);
      }),
    );
  }

  log(message: unknown, ...rest: unknown[]): void {
    // Nest lists every module and route as it starts.
    const isStartUpChatter = /^(Nest|InstanceLoader|Route)/.test(String(rest.at(-1)));
    this.write(isStartUpChatter ? 'debug' : 'info', message, rest);
  }

  warn(message: unknown, ...rest: unknown[]): void {
    this.write('warn', message, rest);
  }

  error(message: unknown, ...rest: unknown[]): void {
    this.write('error', message, rest);
  }

  debug(message: unknown, ...rest: unknown[]): void {
    this.write('debug', message, rest);
  }

  private write(level: 'debug' | 'info' | 'warn' | 'error', message: unknown, rest: unknown[]): void {
    // Only the stack is logged, since a database error's other fields hold the statement's parameters.
    const stack = message instanceof Error ? message.stack : undefined;
    this.lines[level]({ context: rest.at(-1), ...currentIds(), stack }, messageOf(message));
  }
}
