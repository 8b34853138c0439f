import { Injectable, Logger } from '@nestjs/common';
import { Subject } from 'rxjs';
import { ProblemError, type Problem } from '#contracts';
import { diskFull, isDiskFull } from '#contracts/disk-full';
import { newId } from './ids.ts';
import { currentIds } from './tracing.ts';

export interface Failure {
  kind: string;
  /** A project's readers see this, so it must hold no memory's text. */
  message: string;
  /** This is absent if the failure concerns the whole server. */
  projectId?: number;
}

/** Reports failures to the server's log and to the projects' error logs. */
@Injectable()
export class Failures {
  readonly reported = new Subject<Failure>();
  private readonly logger = new Logger('Failures');

  report(failure: Failure): void {
    this.logger.warn(`${failure.kind}: ${failure.message}`);
    this.reported.next(failure);
  }

  /** An unexpected error is logged in full, and the caller gets only a reference to it. */
  toProblem(error: unknown, projectId?: number): Problem {
    if (error instanceof ProblemError) return error.problem;
    if (isDiskFull(error)) return diskFull().problem;
    const message = `The server failed unexpectedly. Its log has the cause, next to reference ${currentIds().requestId ?? newId('r')}.`;
    this.logger.error(error);
    this.report({ kind: 'request.failed', message, projectId });
    return new ProblemError('internal', message).problem;
  }
}
