import { Injectable, Logger } from '@nestjs/common';
import { IsNull, MoreThan, Not, type FindOptionsWhere, type Repository } from 'typeorm';
import { messageOf } from '#contracts';
import { NOW, secondsFromNow } from '../database/columns.ts';
import { Database, type EntityClass } from '../database/database.ts';
import { Failures } from '../failures.ts';
import { Metrics } from '../metrics.ts';
import { secondsUntilRetry } from './retry-rule.ts';

/** A row of a queue. It is parked if it has failed attempts and no due time. */
export interface QueueItem {
  /** A worker that takes the item moves this forward, so that it comes again if the worker dies. */
  dueAt: Date | null;
  /** How often it has failed since it last succeeded. */
  attempts: number;
}

export interface Queue<Item extends QueueItem> {
  /** It labels the queue's metric. A parked item is reported as a failure of the kind `NAME.parked`. */
  name: string;
  entity: EntityClass<Item>;
}

export interface FailedAttempt<Item> {
  where: FindOptionsWhere<Item>;
  /** This one counts too. */
  attempts: number;
  /** What was tried, as the subject of a sentence. A project's readers see it, so it holds none of a user's text. */
  work: string;
  projectId?: number;
  error: unknown;
}

const HAS_FAILED = { attempts: MoreThan(0) };
const PARKED = { ...HAS_FAILED, dueAt: IsNull() };
const RETRYING = { ...HAS_FAILED, dueAt: Not(IsNull()) };

/** Applies the one retry rule to every queue: a failed item comes again at growing intervals, and at last is parked. */
@Injectable()
export class Retries {
  private readonly logger = new Logger('Retries');

  constructor(
    private readonly database: Database,
    private readonly failures: Failures,
    private readonly metrics: Metrics,
  ) {}

  /** Counts the queue's failed items in the metrics. Call it once for each queue. */
  track<Item extends QueueItem>(queue: Queue<Item>): void {
    const table = this.tableOf(queue);
    this.metrics.sample('memory_queue_failures', 'Queued work that has failed', ['queue', 'state'], async () => [
      { queue: queue.name, state: 'retrying', value: await table.countBy(RETRYING) },
      { queue: queue.name, state: 'parked', value: await table.countBy(PARKED) },
    ]);
  }

  /** Gives parked items one more attempt. Call it at the start, which may bring the release or the setting that mends the fault. */
  async unpark<Item extends QueueItem>(queue: Queue<Item>, where: FindOptionsWhere<Item> = {}): Promise<void> {
    await this.tableOf(queue).update({ ...(where as object), ...PARKED }, { dueAt: NOW });
  }

  /** Schedules the item's next attempt or parks it. It returns the seconds to wait, or null if the item was parked. */
  async recordFailure<Item extends QueueItem>(queue: Queue<Item>, failed: FailedAttempt<Item>): Promise<number | null> {
    const { where, attempts, work, projectId, error } = failed;
    this.logger.warn(`${work} failed in attempt ${attempts}: ${messageOf(error)}`);
    const seconds = secondsUntilRetry(attempts, error);
    const { affected } = await this.tableOf(queue).update(where, {
      attempts,
      dueAt: seconds === null ? null : secondsFromNow(seconds),
    });
    // A queue may put the due time in `where`, so that an item which was queued again meanwhile is left alone.
    if (seconds === null && affected)
      this.failures.report({
        kind: `${queue.name}.parked`,
        message: `${work} failed ${attempts} times. The server's log has the cause. It is tried again at the server's next start.`,
        projectId,
      });
    return seconds;
  }

  private tableOf({ entity }: Queue<QueueItem>): Repository<QueueItem> {
    return this.database.repository(entity);
  }
}
