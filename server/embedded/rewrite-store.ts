import { open, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { onlyRow, type Database, type Sql } from '#platform/database/database';

/**
 * Removes every byte of deleted or replaced rows from the data folder: from tables, indexes, statistics and the
 * write-ahead log.
 */
export async function rewriteStore(database: Database, folder: string): Promise<void> {
  // The planner's statistics hold samples of values, and ANALYZE keeps the old ones of a table that is now empty.
  const tables = await database.query<{ name: string }>(
    'SELECT relid::regclass::text AS name FROM pg_stat_user_tables',
  );
  for (const { name } of tables) {
    await database.withConnection(async (sql) => {
      await sql.query(
        'DELETE FROM pg_statistic WHERE starelid = $1::regclass OR starelid IN (SELECT indexrelid FROM pg_index WHERE indrelid = $1::regclass)',
        [name],
      );
      // unchecked-sql: The table's name comes from Postgres's catalogue.
      await sql.query(`VACUUM (FULL, ANALYZE) ${name}`);
    });
    await new Promise(setImmediate);
  }
  await database.withConnection(async (sql) => {
    await sql.query('VACUUM FULL pg_statistic');
    // Postgres recycles old segments of its log, so they are blanked before it switches to the next one.
    await blankSpareSegments(sql, folder);
    await sql.query('SELECT pg_switch_wal()');
    await sql.query('CHECKPOINT');
    await blankSpareSegments(sql, folder);
  });
}

/** Fills the segments after the current one with zeros, which is how Postgres makes a new one. */
async function blankSpareSegments(sql: Sql, folder: string): Promise<void> {
  const { current } = onlyRow(
    await sql.query<{ current: string }>('SELECT pg_walfile_name(pg_current_wal_insert_lsn()) AS current'),
  );
  const log = join(folder, 'pg_wal');
  for (const name of await readdir(log)) {
    if (!/^[\dA-F]{24}$/.test(name) || name <= current) continue;
    const segment = await open(join(log, name), 'r+');
    try {
      await segment.writeFile(Buffer.alloc((await segment.stat()).size));
      await segment.datasync();
    } finally {
      await segment.close();
    }
  }
}
