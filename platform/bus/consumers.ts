import { Injectable } from '@nestjs/common';
import { ProjectEvent } from '#contracts';
import { BackgroundLoop, BackgroundService } from '../background-loop.ts';
import { Database, onlyRow } from '../database/database.ts';
import { parseStored } from '../database/stored-json.ts';
import { Metrics } from '../metrics.ts';
import { Retries } from '../queues/retries.ts';
import { Bus, type EventHandler } from './bus.ts';
import { FailedEvent } from './failed-event.entity.ts';

const QUEUE = { name: 'event', entity: FailedEvent };
const POLL_MS = 5000;
/** If the replica that took an event dies, another takes over after this long. */
const LEASE_SECONDS = 90;

/**
 * Hands events to their consumers. An event that a consumer fails on moves to Postgres, so that it holds up neither
 * other events nor other consumers. From there it is tried again at growing intervals, and at last parked.
 */
@Injectable()
export class Consumers extends BackgroundService {
  protected readonly loop = new BackgroundLoop('FailedEvents', POLL_MS, () => this.retryNext());
  private readonly handlers = new Map<string, EventHandler>();

  constructor(
    private readonly bus: Bus,
    private readonly database: Database,
    private readonly retries: Retries,
    metrics: Metrics,
  ) {
    super();
    retries.track(QUEUE);
    metrics.sample('memory_failed_events', 'Events that a consumer has failed on', ['consumer', 'state'], () =>
      database.query(
        `SELECT consumer, CASE WHEN due_at IS NULL THEN 'parked' ELSE 'retrying' END AS state, count(*) AS value
         FROM platform.failed_events GROUP BY 1, 2`,
      ),
    );
  }

  /** One replica of the named consumer gets each event, at least once and not always in order. */
  async consume(consumer: string, handler: EventHandler): Promise<void> {
    this.handlers.set(consumer, handler);
    await this.retries.unpark(QUEUE, { consumer });
    await this.bus.deliverTo(consumer, async (event) => void (await this.attempt(consumer, event)));
  }

  /** Returns whether the consumer succeeded. It throws only if Postgres does, and the event then comes again. */
  private async attempt(consumer: string, event: ProjectEvent): Promise<boolean> {
    try {
      await this.handlers.get(consumer)!(event);
    } catch (error) {
      await this.setAside(consumer, event, error);
      return false;
    }
    // Earlier failed events of this type are dropped, since retrying one would bring the project's old name back.
    if (event.type === 'project.updated')
      await this.database.query(
        `DELETE FROM platform.failed_events WHERE consumer = $1 AND event @> $2 AND event->>'at' < $3`,
        [consumer, JSON.stringify({ type: event.type, projectId: event.projectId }), event.at],
      );
    return true;
  }

  private async setAside(consumer: string, event: ProjectEvent, error: unknown): Promise<void> {
    const { id: eventId, type, projectId } = event;
    const counted = await this.database.query<{ attempts: number }>(
      `INSERT INTO platform.failed_events AS known (consumer, event_id, event, attempts, due_at)
       VALUES ($1, $2, $3, 1, now() + make_interval(secs => $4))
       ON CONFLICT (consumer, event_id) DO UPDATE SET attempts = known.attempts + 1 RETURNING attempts`,
      [consumer, eventId, JSON.stringify(event), LEASE_SECONDS],
    );
    await this.retries.recordFailure(QUEUE, {
      where: { consumer, eventId },
      attempts: onlyRow(counted).attempts,
      work: `Handing event ${eventId} (${type}) to ${consumer}`,
      projectId,
      error,
    });
  }

  private async retryNext(): Promise<boolean> {
    if (this.handlers.size === 0) return false;
    const [due] = await this.database.prepared.query<{ consumer: string; event: unknown }>(
      `UPDATE platform.failed_events SET due_at = now() + make_interval(secs => $2) WHERE (consumer, event_id) = (
         SELECT consumer, event_id FROM platform.failed_events WHERE consumer = ANY ($1) AND due_at <= now()
         ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING consumer, event`,
      [[...this.handlers.keys()], LEASE_SECONDS],
    );
    if (!due) return false;
    const event = parseStored(ProjectEvent, due.event, 'FailedEvent.event');
    if (await this.attempt(due.consumer, event))
      await this.database.repository(FailedEvent).delete({ consumer: due.consumer, eventId: event.id });
    return true;
  }
}
