import { onlyRow, type Database } from '#platform/database/database';

/** Even a small store is not vacuumed again until this much has been written. */
const MIN_WRITTEN_BYTES = 2 ** 20;
/** A round takes time in proportion to the store, so a larger store waits for more change. */
const SHARE_OF_STORE = 0.25;

/**
 * PGlite has no autovacuum and no checkpointer. Without their work, dead rows pile up, plans go bad, and keyword search
 * loses its index-only scans.
 */
export class Vacuum {
  private walAtLastRound?: number;
  private storeBytes = 0;

  constructor(private readonly database: Database) {}

  async runIfDue(): Promise<void> {
    const wal = await this.walPosition();
    const written = wal - (this.walAtLastRound ?? -Infinity);
    if (written < Math.max(MIN_WRITTEN_BYTES, this.storeBytes * SHARE_OF_STORE)) return;
    const tables = await this.database.query<{ name: string; bytes: number }>(
      'SELECT relid::regclass::text AS name, pg_total_relation_size(relid) AS bytes FROM pg_stat_user_tables',
    );
    for (const { name } of tables) {
      // unchecked-sql: The table's name comes from Postgres's catalogue.
      await this.database.query(`VACUUM (ANALYZE) ${name}`);
      await new Promise(setImmediate);
    }
    await this.database.query('CHECKPOINT');
    this.storeBytes = tables.reduce((sum, table) => sum + table.bytes, 0);
    this.walAtLastRound = await this.walPosition();
  }

  private async walPosition(): Promise<number> {
    return onlyRow(
      await this.database.query<{ wal: number }>(`SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint AS wal`),
    ).wal;
  }
}
