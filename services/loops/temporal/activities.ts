import { Injectable } from '@nestjs/common';
import { Failures } from '#platform/failures';
import { withHeartbeats } from '#platform/temporal-worker';
import { ApprovedActions } from '../approvals/approved-actions.ts';
import { Executor } from '../runs/executor.ts';
import { OwnEvents } from '../triggers/own-events.ts';
import { isWorthARetry, RateLimitError } from './retries.ts';

export type Activities = Pick<Executor, 'advance' | 'runStep' | 'end'> &
  Pick<ApprovedActions, 'orderJob' | 'carryOut'> &
  Pick<OwnEvents, 'routeScheduled'>;

/** The activities that Temporal's worker runs, each with heartbeats and with its errors translated. */
@Injectable()
export class LoopActivities {
  readonly byName: Activities;
  private readonly underWay = new Map<string, Promise<void>>();

  constructor(
    private readonly executor: Executor,
    private readonly failures: Failures,
    actions: ApprovedActions,
    events: OwnEvents,
  ) {
    this.byName = {
      advance: (runId) => this.asActivity(() => executor.advance(runId)),
      runStep: (runId, step) =>
        this.asActivity(() => this.alone(`${runId} ${step}`, () => executor.runStep(runId, step)), {
          runId,
          what: `Step ${step}`,
        }),
      carryOut: (runId, id) =>
        this.asActivity(() => actions.carryOut(runId, id), { runId, what: 'The approved action' }),
      orderJob: (runId, id) =>
        this.asActivity(() => actions.orderJob(runId, id), { runId, what: 'Calling the runner' }),
      end: (...given) => this.asActivity(() => executor.end(...given)),
      routeScheduled: (...given) => this.asActivity(() => events.routeScheduled(...given)),
    };
  }

  /** After missed heartbeats, as when a laptop sleeps, Temporal tries again while the first attempt is still at work. */
  private alone(key: string, work: () => Promise<void>): Promise<void> {
    const attempt = this.underWay.get(key) ?? work().finally(() => this.underWay.delete(key));
    this.underWay.set(key, attempt);
    return attempt;
  }

  /** Temporal's history keeps a failure's message, so it gets only what was written for users. */
  private async asActivity<Result>(
    work: () => Promise<Result>,
    traced?: { runId: string; what: string },
  ): Promise<Result> {
    const { ApplicationFailure } = await import('@temporalio/activity');
    return withHeartbeats((attempt) =>
      work().catch(async (error: unknown) => {
        const { code, detail } = this.failures.toProblem(error);
        const isFinal = !isWorthARetry(code);
        if (traced && !isFinal)
          await this.executor.noteRetry(traced.runId, traced.what, attempt.number, detail).catch(() => undefined);
        const nextRetryDelay = error instanceof RateLimitError ? 1000 * error.retryAfterSeconds : undefined;
        throw ApplicationFailure.create({ message: detail, type: code, nonRetryable: isFinal, nextRetryDelay });
      }),
    );
  }
}
