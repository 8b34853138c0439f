import type { OnModuleInit, Provider } from '@nestjs/common';
import { In } from 'typeorm';
import { messageOf, ProblemError, ProjectEvent } from '#contracts';
import { BackgroundLoop, BackgroundService } from '../background-loop.ts';
import { Database, type EntityClass, type Transaction } from '../database/database.ts';
import { parseStored } from '../database/stored-json.ts';
import { newId } from '../ids.ts';
import { Metrics } from '../metrics.ts';
import { Retries, type Queue } from '../queues/retries.ts';
import { Bus } from './bus.ts';
import type { OutboxEntry } from './outbox-entry.ts';

type OutboxTable = 'memory.outbox' | 'agents.outbox' | 'loops.outbox';

const BATCH = 200;
const POLL_MS = 3000;
/** If the replica that took a batch dies, another takes over after this long. */
const LEASE_SECONDS = 10;

/** Commits an event with its change, then relays it to the bus at least once. Each service has its own table. */
export class Outbox extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Outbox', POLL_MS, () => this.relayBatch());
  private readonly wakeRelay = (): void => this.loop.wake();
  private readonly table: OutboxTable;
  private readonly queue: Queue<OutboxEntry>;

  constructor(
    entity: EntityClass<OutboxEntry>,
    private readonly database: Database,
    private readonly bus: Bus,
    private readonly retries: Retries,
    metrics: Metrics,
  ) {
    super();
    const entries = database.repository(entity);
    this.table = entries.metadata.tablePath as OutboxTable;
    this.queue = { name: this.table, entity };
    retries.track(this.queue);
    metrics.sample('memory_outbox_depth', 'Events that wait for the bus', ['outbox'], async () => [
      { outbox: this.table, value: await entries.count() },
    ]);
  }

  static providedFrom(entity: EntityClass<OutboxEntry>): Provider {
    return {
      provide: Outbox,
      inject: [Database, Bus, Retries, Metrics],
      useFactory: (...dependencies: [Database, Bus, Retries, Metrics]) => new Outbox(entity, ...dependencies),
    };
  }

  onModuleInit(): Promise<void> {
    return this.retries.unpark(this.queue);
  }

  async add(transaction: Transaction, event: Omit<ProjectEvent, 'id' | 'at'>): Promise<void> {
    const complete: ProjectEvent = { id: newId('e'), at: new Date().toISOString(), ...event };
    await transaction.query(`INSERT INTO ${this.table} (event) VALUES ($1)`, [JSON.stringify(complete)]);
    transaction.afterCommit(this.wakeRelay);
  }

  private async relayBatch(): Promise<boolean> {
    // Events keep their order and their attempts while the bus is known to be away.
    if (!this.bus.isConnected()) return false;
    const batch = await this.database.query<{ key: number; event: unknown; attempts: number }>(
      `UPDATE ${this.table} SET leased_until = now() + make_interval(secs => $2)
       WHERE key = ANY (ARRAY(SELECT key FROM ${this.table} WHERE leased_until < now() ORDER BY key LIMIT $1 FOR UPDATE SKIP LOCKED))
       RETURNING key, event, attempts`,
      [BATCH, LEASE_SECONDS],
    );
    const relayed: number[] = [];
    for (const entry of batch.sort((a, b) => a.key - b.key)) {
      // The rest of the batch comes again when its lease ends.
      if (!(await this.relay(entry))) break;
      relayed.push(entry.key);
    }
    if (relayed.length > 0) await this.database.repository(this.queue.entity).delete({ key: In(relayed) });
    return relayed.length === BATCH;
  }

  private async relay({ key, event, attempts }: { key: number; event: unknown; attempts: number }): Promise<boolean> {
    try {
      await this.publish(parseStored(ProjectEvent, event, 'OutboxEntry.event'));
      return true;
    } catch (error) {
      const work = `Relaying entry ${key} of ${this.table}`;
      await this.retries.recordFailure(this.queue, { where: { key }, attempts: attempts + 1, work, error });
      return false;
    }
  }

  /** An event is small and well formed, so a bus that refuses one is having an outage. */
  private publish(event: ProjectEvent): Promise<void> {
    return this.bus.publish(event).catch((error: unknown) => {
      throw new ProblemError('unavailable', `The bus did not take the event: ${messageOf(error)}`);
    });
  }
}
