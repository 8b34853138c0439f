import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { operations, parseInput, RUNNER_JOB_PATH, RUNNER_LIMITS } from '#contracts';
import { callerWithoutRole } from '#contracts/access';
import { Rpc } from '#platform/bus/rpc';

const AS_RUNNER = { caller: callerWithoutRole('runner') };

const ticketOf = ({ headers }: FastifyRequest): string => headers.authorization?.replace(/^Bearer +/i, '') ?? '';

/** Serves the runner, which has no token. A ticket grants access to one job until that job has its result. */
@Injectable()
export class RunnerRoutes implements OnModuleInit {
  constructor(
    private readonly host: HttpAdapterHost,
    private readonly rpc: Rpc,
  ) {}

  onModuleInit(): void {
    const fastify = this.host.httpAdapter.getInstance<FastifyInstance>();
    const jobOf = (request: FastifyRequest) => this.rpc.call('runnerJob', { ticket: ticketOf(request) }, AS_RUNNER);
    fastify.get<{ Querystring: { part?: string } }>(RUNNER_JOB_PATH, (request) => {
      const { part } = request.query;
      if (part === undefined) return jobOf(request);
      const input = parseInput(operations.runnerJobPart.input, { ticket: ticketOf(request), part: Number(part) });
      return this.rpc.call('runnerJobPart', input, AS_RUNNER);
    });
    // The ticket is checked before the body is read, so that a stranger cannot make the gateway hold one.
    const options = {
      bodyLimit: 2 * RUNNER_LIMITS.patchBytes,
      onRequest: async (request: FastifyRequest) => void (await jobOf(request)),
    };
    fastify.post(RUNNER_JOB_PATH, options, (request) => {
      const input = parseInput(operations.finishRunnerJob.input, { ticket: ticketOf(request), result: request.body });
      return this.rpc.call('finishRunnerJob', input, AS_RUNNER);
    });
  }
}
