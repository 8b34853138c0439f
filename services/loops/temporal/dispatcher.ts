import { Injectable, type OnModuleInit } from '@nestjs/common';
import { BackgroundLoop, Looping } from '#platform/background-loop';
import { Database } from '#platform/database/database';
import { Drafts } from '../drafts/drafts.ts';
import { TaskOutbox } from '../runs/task-outbox.ts';
import { Executor } from '../runs/executor.ts';
import { UNFINISHED } from '../runs/run-table.ts';
import { Temporal, unlessNamed } from './temporal.ts';

const CHECK_MS = 60_000;

/** Sees to it that each unfinished run has a workflow. A new one goes on from what Postgres holds. */
@Injectable()
export class Dispatcher extends Looping implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Workflows', CHECK_MS, () => this.restartLost());

  constructor(
    private readonly database: Database,
    private readonly temporal: Temporal,
    private readonly executor: Executor,
    private readonly drafts: Drafts,
    private readonly tasks: TaskOutbox,
  ) {
    super();
  }

  onModuleInit(): void {
    this.tasks.handle('wake', (runId) => this.wake(runId));
    this.tasks.handle('cancel', async (runId) => {
      await this.temporal
        .call((client) => client.workflow.getHandle(runId).cancel())
        .catch(unlessNamed('WorkflowNotFoundError'));
    });
  }

  private async wake(runId: string): Promise<void> {
    const options = { ...this.optionsOf(runId), signal: 'wake', signalArgs: [] };
    try {
      await this.temporal.call((client) => client.workflow.signalWithStart('loopRun', options));
    } catch (error) {
      const { available, reason = '' } = this.temporal.feature();
      // A run that has not begun should say what to install. One that waits must not be lost.
      if (available || !(await this.executor.failIfQueued(runId, reason))) throw error;
    }
  }

  /** For when Temporal has lost its state, or somebody has terminated a workflow. Unlike a signal, this adds to no history. */
  private async restartLost(): Promise<void> {
    const runs = await this.database.prepared.query<{ id: string }>(
      `SELECT id FROM loops.runs WHERE ${UNFINISHED} AND id NOT IN (SELECT subject FROM loops.errands)`,
    );
    for (const { id } of runs)
      await this.temporal
        .call((client) => client.workflow.start('loopRun', this.optionsOf(id)))
        .catch(unlessNamed('WorkflowExecutionAlreadyStartedError'));
    if (runs.length > 0) await this.drafts.reachRunnerIfNeeded();
  }

  private optionsOf(runId: string) {
    return { workflowId: runId, taskQueue: this.temporal.taskQueue, args: [runId] };
  }
}
