import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { ProblemError, VERSION } from '#contracts';
import type { BackupSummary } from '#contracts/embedded';
import { writeViaTempFile } from '#contracts/replace-file';
import { MIGRATIONS_TABLE, onlyRow, type Database, type Sql } from '#platform/database/database';
import { FORMAT, Head } from './format.ts';
import { persistentTables, SCHEMAS } from './tables.ts';

const FETCH = { leastRows: 20, mostRows: 5000, characters: 4 * 2 ** 20 };

/** Writes a consistent snapshot of the whole store while it stays in use. The file appears whole or not at all. */
export async function createBackup(
  database: Database,
  file: string,
  onProgress: (step: string) => void,
): Promise<BackupSummary> {
  let rows = 0;
  async function* lines(sql: Sql, head: Head): AsyncGenerator<string> {
    yield linesOf([head]);
    for (const table of await persistentTables(sql)) {
      yield linesOf([{ table }]);
      for await (const batch of rowsOf(sql, table)) {
        onProgress(`Copying ${table}: ${(rows += batch.length)} rows in all`);
        yield linesOf(batch);
      }
    }
    yield linesOf([{ rows }]);
  }
  return writeViaTempFile(file, (draft) =>
    database.transaction(async (sql) => {
      await sql.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY');
      await sql.query("SET LOCAL DateStyle = 'ISO'");
      const head = await headOf(sql);
      await pipeline(lines(sql, head), createGzip({ level: 1 }), createWriteStream(draft, { mode: 0o600 }));
      return { file, rows, createdAt: head.createdAt, version: head.version };
    }),
  );
}

/** JSON leaves Unicode's two line separators as they are, and newer releases of Node split lines at them. */
const linesOf = (values: unknown[]): string =>
  values
    .map((value) => `${JSON.stringify(value)}\n`)
    .join('')
    .replaceAll('\u2028', '\\u2028')
    .replaceAll('\u2029', '\\u2029');

async function headOf(sql: Sql): Promise<Head> {
  // Postgres shows an unreadable sequence as unused, which would silently reset it in the backup.
  const [unreadable] = await sql.query<{ name: string }>(
    `SELECT pg_class.oid::regclass::text AS name FROM pg_sequence JOIN pg_class ON pg_class.oid = seqrelid
     WHERE relnamespace::regnamespace::text = ANY ($1) AND NOT has_sequence_privilege(seqrelid, 'SELECT, USAGE')`,
    [SCHEMAS],
  );
  if (unreadable)
    throw new ProblemError(
      'forbidden',
      `This user may not read the sequence ${unreadable.name}. Grant it pg_read_all_data, or use the services' user.`,
    );
  const state = await sql.query<{ migrations: unknown; sequences: unknown }>(
    `SELECT (SELECT json_agg(name ORDER BY id) FROM ${MIGRATIONS_TABLE}) AS migrations,
       coalesce(json_object_agg(format('%I.%I', schemaname, sequencename), last_value), '{}') AS sequences
     FROM pg_sequences WHERE schemaname = ANY ($1) AND last_value IS NOT NULL`,
    [SCHEMAS],
  );
  const createdAt = new Date().toISOString();
  return Head.parse({ format: FORMAT, formatVersion: 1, version: VERSION, createdAt, ...onlyRow(state) });
}

/** A row may be a few bytes or a whole CI log, so each fetch is sized by the one before. */
async function* rowsOf(sql: Sql, table: string): AsyncGenerator<string[]> {
  // unchecked-sql: The table's name comes from Postgres's catalogue.
  await sql.query(`DECLARE copied NO SCROLL CURSOR FOR SELECT (whole_row.*)::text AS row FROM ${table} AS whole_row`);
  for (let count = FETCH.leastRows; ;) {
    // unchecked-sql: A cursor has no columns until it is open.
    const batch = (await sql.query<{ row: string }>(`FETCH ${count} FROM copied`)).map(({ row }) => row);
    if (batch.length === 0) break;
    yield batch;
    const isSmall = batch.reduce((sum, row) => sum + row.length, 0) < FETCH.characters;
    count = isSmall ? Math.min(2 * count, FETCH.mostRows) : Math.max(count >> 1, FETCH.leastRows);
  }
  await sql.query('CLOSE copied');
}
