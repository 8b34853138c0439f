import { Injectable } from '@nestjs/common';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { TaskOutbox } from '../tasks/task-outbox.ts';
import type { TaskKind } from '../tasks/task.entity.ts';
import { Temporal } from './temporal.ts';

const CHECK_MS = 5000;
const TEMPORAL_TASKS: TaskKind[] = ['wake', 'cancel'];

/** Retries the failed calls to Temporal as soon as it is back. By then their own next attempt may be five minutes away. */
@Injectable()
export class OutageWatch extends BackgroundService {
  protected readonly loop = new BackgroundLoop('TemporalOutage', CHECK_MS, () => this.check());
  /** This starts as true, because an outage may have ended while this process was down. */
  private wasUnavailable = true;

  constructor(
    private readonly temporal: Temporal,
    private readonly tasks: TaskOutbox,
  ) {
    super();
  }

  /** Only Temporal's return brings a task forward. One that fails while Temporal answers keeps its growing waits. */
  private async check(): Promise<void> {
    if (!(await this.tasks.hasFailed(TEMPORAL_TASKS))) return;
    const isUnavailable = !(await this.temporal.answers());
    if (this.wasUnavailable && !isUnavailable) await this.tasks.retryNow(TEMPORAL_TASKS);
    this.wasUnavailable = isUnavailable;
  }
}
