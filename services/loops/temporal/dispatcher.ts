import { Injectable } from '@nestjs/common';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database } from '#platform/database/database';
import { Drafts } from '../drafts/drafts.ts';
import { Executor } from '../runs/executor.ts';
import { unfinishedWithoutTask } from '../runs/run-table.ts';
import { asOutage, Temporal, unlessNamed } from './temporal.ts';

const CHECK_MS = 60_000;

/** Ensures that each unfinished run has a workflow. A new workflow continues from the state in Postgres. */
@Injectable()
export class Dispatcher extends BackgroundService {
  protected readonly loop = new BackgroundLoop('Workflows', CHECK_MS, () => this.restartLost());

  constructor(
    private readonly database: Database,
    private readonly temporal: Temporal,
    private readonly executor: Executor,
    private readonly drafts: Drafts,
  ) {
    super();
  }

  /** The call holds only the run's id, so a Temporal that refuses it is having an outage. The same goes for `cancel`. */
  async wake(runId: string): Promise<void> {
    const options = { ...this.optionsOf(runId), signal: 'wake', signalArgs: [] };
    try {
      await this.temporal.call((client) => client.workflow.signalWithStart('loopRun', options));
    } catch (error) {
      const { available, reason = '' } = this.temporal.feature();
      // Without Temporal, a queued run fails with a message that says what to install. A run that has begun is kept for
      // a retry.
      if (available || !(await this.executor.failIfQueued(runId, reason))) throw asOutage(error);
    }
  }

  async cancel(runId: string): Promise<void> {
    try {
      await this.temporal
        .call((client) => client.workflow.getHandle(runId).cancel())
        .catch(unlessNamed('WorkflowNotFoundError'));
    } catch (error) {
      throw asOutage(error);
    }
  }

  /**
   * Restarts workflows after Temporal has lost its state or somebody has terminated one. Unlike a signal, this adds
   * nothing to a live workflow's history.
   */
  private async restartLost(): Promise<void> {
    const runIds = await unfinishedWithoutTask(this.database.prepared);
    for (const id of runIds)
      await this.temporal
        .call((client) => client.workflow.start('loopRun', this.optionsOf(id)))
        .catch(unlessNamed('WorkflowExecutionAlreadyStartedError'));
    if (runIds.length > 0) await this.drafts.reachRunnerIfNeeded();
  }

  private optionsOf(runId: string) {
    return { workflowId: runId, taskQueue: this.temporal.taskQueue, args: [runId] };
  }
}
