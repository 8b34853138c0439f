import { Injectable, type OnModuleInit } from '@nestjs/common';
import { messageOf } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { Retries } from '#platform/queues/retries';
import { Announcer } from '../approvals/announcer.ts';
import { Dispatcher } from '../temporal/dispatcher.ts';
import { Temporal } from '../temporal/temporal.ts';
import { TaskOutbox } from './task-outbox.ts';
import { Task, type TaskKind } from './task.entity.ts';

const QUEUE = { name: 'loops.task', entity: Task };
const POLL_MS = 5000;
/** If the replica that took a task dies, another takes over after this long. */
const LEASE_SECONDS = 15;

interface Handler {
  /** With the task's subject after it, this names the work in the log. */
  work: string;
  run(subject: string): Promise<void>;
}

/** Makes the calls that `TaskOutbox` has stored. */
@Injectable()
export class TaskWorker extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Tasks', POLL_MS, () => this.runNext());
  private readonly handlers: Record<TaskKind, Handler>;

  constructor(
    private readonly database: Database,
    private readonly failures: Failures,
    private readonly retries: Retries,
    private readonly temporal: Temporal,
    outbox: TaskOutbox,
    dispatcher: Dispatcher,
    announcer: Announcer,
  ) {
    super();
    this.handlers = {
      wake: { work: 'Waking run', run: (id) => dispatcher.wake(id) },
      cancel: { work: 'Cancelling the workflow of run', run: (id) => dispatcher.cancel(id) },
      announce: { work: 'Announcing approval', run: (id) => announcer.announce(id) },
    };
    outbox.due.subscribe(() => this.loop.wake());
    retries.track(QUEUE);
  }

  onModuleInit(): Promise<void> {
    return this.retries.unpark(QUEUE);
  }

  /** Nest stops this worker before the other users of Temporal. None of them may hold up the shutdown while Temporal installs. */
  override onModuleDestroy(): Promise<void> {
    this.temporal.stopWaiting();
    return super.onModuleDestroy();
  }

  private async runNext(): Promise<boolean> {
    const [task] = await this.database.prepared.query<Omit<Task, 'dueAt'>>(
      `UPDATE loops.errands SET due_at = now() + make_interval(secs => $1)
       WHERE key = (SELECT key FROM loops.errands WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING key, kind, subject, attempts`,
      [LEASE_SECONDS],
    );
    if (!task) return false;
    const { key, kind, subject, attempts } = task;
    const handler = this.handlers[kind];
    try {
      await handler.run(subject);
      await this.database.repository(Task).delete({ key });
    } catch (error) {
      if (attempts === 0)
        this.failures.report({ kind: `loops.${kind}`, message: `Will try again: ${messageOf(error)}` });
      const work = `${handler.work} ${subject}`;
      await this.retries.recordFailure(QUEUE, { where: { key }, attempts: attempts + 1, work, error });
    }
    return true;
  }
}
