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

/** Provides the activities that Temporal's worker runs. Each sends heartbeats and has its errors translated. */
@Injectable()
export class LoopActivities {
  readonly byName: Activities;
  private readonly inFlight = new Map<string, Promise<void>>();

  constructor(
    private readonly executor: Executor,
    private readonly failures: Failures,
    actions: ApprovedActions,
    events: OwnEvents,
  ) {
    this.byName = {
      advance: (runId) => this.asActivity(() => executor.advance(runId)),
      runStep: (runId, step) =>
        this.asActivity(() => this.runOnce(`${runId} ${step}`, () => executor.runStep(runId, step)), {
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

  /**
   * Joins an attempt that is still running. After missed heartbeats, as when a laptop sleeps, Temporal starts a second
   * one.
   */
  private runOnce(key: string, work: () => Promise<void>): Promise<void> {
    const attempt = this.inFlight.get(key) ?? work().finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, attempt);
    return attempt;
  }

  /** Temporal's history stores a failure's message, so it receives only the message that was written for users. */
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
