import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Failures } from '#platform/failures';
import { Errands } from '../runs/errands.ts';
import { Executor } from '../runs/executor.ts';
import { OwnEvents } from '../triggers/own-events.ts';
import { Temporal } from './temporal.ts';

const HEARTBEAT_MS = 3000;
const WORTH_A_RETRY = ['unavailable', 'rate_limited', 'internal'];

export type Activities = Pick<Executor, 'advance' | 'runStep' | 'carryOut' | 'end'> & Pick<OwnEvents, 'routeScheduled'>;

/** Gives Temporal the activities, and passes errands on to the workflows. */
@Injectable()
export class Wiring implements OnModuleInit {
  constructor(
    private readonly temporal: Temporal,
    private readonly executor: Executor,
    private readonly events: OwnEvents,
    private readonly errands: Errands,
    private readonly failures: Failures,
  ) {}

  onModuleInit(): void {
    const { executor, temporal } = this;
    temporal.activities = {
      advance: (runId) => this.asActivity(() => executor.advance(runId)),
      runStep: (runId, step) => this.asActivity(() => executor.runStep(runId, step), { runId, what: `Step ${step}` }),
      carryOut: (runId, id) =>
        this.asActivity(() => executor.carryOut(runId, id), { runId, what: 'The approved action' }),
      end: (...given) => this.asActivity(() => executor.end(...given)),
      routeScheduled: (...given) => this.asActivity(() => this.events.routeScheduled(...given)),
    } satisfies Activities;

    // Also if Temporal has lost the workflow, since a new one goes on from what Postgres holds.
    this.errands.handle('wake', async (runId) => {
      const options = {
        workflowId: runId,
        taskQueue: temporal.taskQueue,
        args: [runId],
        signal: 'wake',
        signalArgs: [],
      };
      await temporal
        .call((client) => client.workflow.signalWithStart('loopRun', options))
        .catch(async (error: unknown) => {
          const { available, reason = '' } = temporal.feature();
          // A run that has not begun should say what to install. One that waits must not be lost.
          if (available || !(await executor.failIfQueued(runId, reason))) throw error;
        });
    });
    this.errands.handle('cancel', async (runId) => {
      await temporal
        .call((client) => client.workflow.getHandle(runId).cancel())
        .catch((error: unknown) => {
          if (!(error instanceof Error && error.name === 'WorkflowNotFoundError')) throw error;
        });
    });
  }

  /** Temporal's history keeps a failure's message, so it gets only what was written for users. */
  private async asActivity<Result>(
    work: () => Promise<Result>,
    traced?: { runId: string; what: string },
  ): Promise<Result> {
    const { ApplicationFailure, Context } = await import('@temporalio/activity');
    const context = Context.current();
    const pulse = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await work();
    } catch (error) {
      const { code, detail } = this.failures.toProblem(error);
      const isFinal = !WORTH_A_RETRY.includes(code);
      if (traced && !isFinal)
        await this.executor.noteRetry(traced.runId, traced.what, context.info.attempt, detail).catch(() => undefined);
      throw ApplicationFailure.create({ message: detail, type: code, nonRetryable: isFinal });
    } finally {
      clearInterval(pulse);
    }
  }
}
