import type { Provider } from '@nestjs/common';
import type { ProjectEvent } from '#contracts';
import { BackgroundLoop, Looping } from '../background-loop.ts';
import { Database, type Transaction } from '../database/database.ts';
import { newId } from '../ids.ts';
import { Metrics } from '../metrics.ts';
import { Bus } from './bus.ts';

const BATCH = 200;
const POLL_MS = 3000;
/** If the replica that took a batch dies, another takes over after this long. */
const LEASE_SECONDS = 10;

/** Commits an event with its change, then relays it to the bus at least once. Each service has its own table. */
export class Outbox extends Looping {
  protected readonly loop = new BackgroundLoop('Outbox', POLL_MS, () => this.relayBatch());
  private readonly wakeRelay = (): void => this.loop.wake();

  constructor(
    private readonly table: string,
    private readonly database: Database,
    private readonly bus: Bus,
  ) {
    super();
  }

  static providedFrom(table: string): Provider {
    const useFactory = (database: Database, bus: Bus, metrics: Metrics): Outbox => {
      metrics.sample(
        'memory_outbox_depth',
        'Events that wait for the bus',
        ['outbox'],
        `SELECT '${table}' AS outbox, count(*) AS value FROM ${table}`,
      );
      return new Outbox(table, database, bus);
    };
    return { provide: Outbox, inject: [Database, Bus, Metrics], useFactory };
  }

  async add(transaction: Transaction, event: Omit<ProjectEvent, 'id' | 'at'>): Promise<void> {
    const complete: ProjectEvent = { id: newId('e'), at: new Date().toISOString(), ...event };
    await transaction.query(`INSERT INTO ${this.table} (event) VALUES ($1)`, [JSON.stringify(complete)]);
    transaction.afterCommit(this.wakeRelay);
  }

  private async relayBatch(): Promise<boolean> {
    const rows = await this.database.query<{ key: number; event: ProjectEvent }>(
      `UPDATE ${this.table} SET leased_until = now() + make_interval(secs => $2)
       WHERE key = ANY (ARRAY(SELECT key FROM ${this.table} WHERE leased_until < now() ORDER BY key LIMIT $1 FOR UPDATE SKIP LOCKED))
       RETURNING key, event`,
      [BATCH, LEASE_SECONDS],
    );
    if (rows.length === 0) return false;
    for (const { event } of rows.sort((a, b) => a.key - b.key)) await this.bus.publish(event);
    await this.database.query(`DELETE FROM ${this.table} WHERE key = ANY ($1)`, [rows.map(({ key }) => key)]);
    return rows.length === BATCH;
  }
}
