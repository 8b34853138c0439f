import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { ProblemError } from '#contracts';
import { Failures } from '#platform/failures';
import { tooManyBytes } from './body-limits.ts';

/** Turns every failure into an RFC 9457 problem. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly failures: Failures) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const problem = this.failures.toProblem(fromFramework(error, reply.request.routeOptions.bodyLimit) ?? error);
    if (problem.code === 'unauthenticated' && !reply.hasHeader('www-authenticate'))
      reply.header('www-authenticate', 'Bearer');
    // With the connection left open, the rest of the body is read and dropped. Otherwise a client that is still sending
    // sees only a broken pipe.
    if (problem.code === 'too_large' && reply.request.caller) reply.removeHeader('connection');
    reply.status(problem.status).type('application/problem+json').send(problem);
  }
}

function fromFramework(error: unknown, bodyLimit: number): ProblemError | undefined {
  if (!(error instanceof Error) || error instanceof ProblemError) return undefined;
  const status =
    error instanceof HttpException ? error.getStatus() : 'statusCode' in error ? Number(error.statusCode) : 500;
  if (status === 404) return new ProblemError('not_found', 'There is no such route. /openapi.json lists them all.');
  if (status === 413) return tooManyBytes(bodyLimit);
  return status < 500 ? new ProblemError('invalid_input', error.message) : undefined;
}
