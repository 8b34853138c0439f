import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { In, MoreThan } from 'typeorm';
import { NOW, secondsFromNow } from '#platform/database/columns';
import { Database, type Transaction } from '#platform/database/database';
import { Task, type TaskKind } from './task.entity.ts';

const failedOf = (kinds: TaskKind[]) => ({ kind: In(kinds), attempts: MoreThan(0) });

/** Stores a call to Temporal or to a webhook with the change that needs it. `TaskWorker` then makes the call at least once. */
@Injectable()
export class TaskOutbox {
  /** This tells the worker of this process that a task is due, so that it need not wait for its next poll. */
  readonly due = new Subject<void>();

  constructor(private readonly database: Database) {}

  async add(sql: Transaction, kind: TaskKind, subject: string, delaySeconds = 0): Promise<void> {
    await sql.repository(Task).insert({ kind, subject, dueAt: secondsFromNow(delaySeconds) });
    sql.afterCommit(() => setTimeout(() => this.due.next(), delaySeconds * 1000).unref());
  }

  hasFailed(kinds: TaskKind[]): Promise<boolean> {
    return this.database.repository(Task).existsBy(failedOf(kinds));
  }

  /** Makes the failed tasks of these kinds due at once, whether they wait or are parked. */
  async retryNow(kinds: TaskKind[]): Promise<void> {
    await this.database.repository(Task).update(failedOf(kinds), { dueAt: NOW });
    this.due.next();
  }
}
