import { Injectable } from '@nestjs/common';
import { messageOf } from '#contracts';
import { BackgroundLoop, Looping } from '#platform/background-loop';
import { Database, type Transaction } from '#platform/database/database';
import { Failures } from '#platform/failures';

type Kind = 'wake' | 'cancel' | 'announce';
type Handler = (subject: string) => Promise<void>;

const POLL_MS = 5000;
const LEASE_SECONDS = 15;
const LONGEST_RETRY_SECONDS = 300;

/** Calls to Temporal and to webhooks. Each commits with the change that calls for it, and is made at least once. */
@Injectable()
export class TaskOutbox extends Looping {
  protected readonly loop = new BackgroundLoop('TaskOutbox', POLL_MS, () => this.runNext());
  private readonly handlers = new Map<Kind, Handler>();

  constructor(
    private readonly database: Database,
    private readonly failures: Failures,
  ) {
    super();
  }

  handle(kind: Kind, handler: Handler): void {
    this.handlers.set(kind, handler);
  }

  async add(sql: Transaction, kind: Kind, subject: string, delaySeconds = 0): Promise<void> {
    await sql.query(
      'INSERT INTO loops.errands (kind, subject, due_at) VALUES ($1, $2, now() + make_interval(secs => $3))',
      [kind, subject, delaySeconds],
    );
    sql.afterCommit(() => setTimeout(() => this.loop.wake(), delaySeconds * 1000).unref());
  }

  private async runNext(): Promise<boolean> {
    const [task] = await this.database.prepared.query<{ key: number; kind: Kind; subject: string; attempts: number }>(
      `UPDATE loops.errands SET attempts = attempts + 1, due_at = now() + make_interval(secs => least($1 * (attempts + 1), $2))
       WHERE key = (SELECT key FROM loops.errands WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING key, kind, subject, attempts`,
      [LEASE_SECONDS, LONGEST_RETRY_SECONDS],
    );
    if (!task) return false;
    try {
      await this.handlers.get(task.kind)?.(task.subject);
      await this.database.query('DELETE FROM loops.errands WHERE key = $1', [task.key]);
    } catch (error) {
      if (task.attempts === 1)
        this.failures.report({ kind: `loops.${task.kind}`, message: `Will try again: ${messageOf(error)}` });
    }
    return true;
  }
}
