import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { hasCode, messageOf, ProblemError } from '#contracts';
import type { BackupSummary } from '#contracts/embedded';
import type { Database, Sql } from '#platform/database/database';
import type { AfterRestore } from '#platform/platform.module';
import { SERVICES } from '../application.ts';
import { Head, Marker } from './format.ts';
import { knowsAllMigrations, persistentTables, SCHEMAS } from './tables.ts';

const BATCH = { rows: 5000, characters: 4 * 2 ** 20 };

const refusal = (cause: string): ProblemError => new ProblemError('invalid_input', `Nothing was restored: ${cause}.`);

/**
 * Replaces all that the database holds with a backup, in one transaction. A backup of an earlier release is then
 * migrated.
 */
export async function restoreBackup(
  database: Database,
  file: string,
  onProgress: (step: string) => void,
): Promise<BackupSummary> {
  const lines = linesIn(file);
  const { data: head } = Head.safeParse((await lines.next()).value);
  if (!head) throw refusal(`${file} is not a backup that this version of "memory backup create" reads`);
  if (!knowsAllMigrations(head.migrations))
    throw refusal(`the backup is of version ${head.version}. Restore it with that version or a later one`);

  const lastSteps: AfterRestore[] = [];
  for (const { beforeRestore } of Object.values(SERVICES))
    if (beforeRestore) lastSteps.push(await beforeRestore(database));
  const notes: string[] = [];
  let rows = 0;
  await database.rebuild(SCHEMAS, head.migrations, {
    async fill(sql) {
      // Triggers are disabled while loading, since the rows that they wrote are in the backup too.
      const tables = await persistentTables(sql);
      // unchecked-sql: The table's name comes from Postgres's catalogue.
      for (const table of tables) await sql.query(`ALTER TABLE ${table} DISABLE TRIGGER USER`);
      rows = await load(sql, tables, lines, onProgress);
      // unchecked-sql: The table's name comes from Postgres's catalogue.
      for (const table of tables) await sql.query(`ALTER TABLE ${table} ENABLE TRIGGER USER`);
      for (const [name, value] of Object.entries(head.sequences))
        await sql.query('SELECT setval($1::text::regclass, $2)', [name, value]);
    },
    async finish(sql) {
      for (const step of lastSteps) notes.push(...(await step(sql)));
    },
  });
  onProgress('Gathering statistics');
  // unchecked-sql: The tables' names come from Postgres's catalogue.
  await database.query(`VACUUM ANALYZE ${(await persistentTables(database)).join(', ')}`);
  return { file, rows, createdAt: head.createdAt, version: head.version, ...(notes.length > 0 && { notes }) };
}

async function* linesIn(file: string): AsyncGenerator<unknown> {
  try {
    for await (const line of createInterface({
      input: pipeline(createReadStream(file), createGunzip(), () => undefined),
    }))
      yield JSON.parse(line);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) throw refusal(`there is no ${file}. Check the path`);
    if (hasCode(error, 'EACCES')) throw refusal(`this user may not read ${file}. Change its owner or its mode`);
    throw refusal(
      `${file} is damaged, or is not a backup (${error instanceof SyntaxError ? 'it is not JSON' : messageOf(error)}). Check the path, or use another backup`,
    );
  }
}

async function load(
  sql: Sql,
  tables: string[],
  lines: AsyncIterable<unknown>,
  onProgress: (step: string) => void,
): Promise<number> {
  let [table, batch, characters, rows, announced] = ['', [] as string[], 0, 0, -1];
  const flush = async (): Promise<void> => {
    if (batch.length === 0) return;
    if (!tables.includes(table)) throw refusal('the backup has rows of a table that its version does not have');
    // unchecked-sql: The table is one of those in Postgres's catalogue.
    await sql.query(
      `INSERT INTO ${table} OVERRIDING SYSTEM VALUE SELECT (typed).* FROM (SELECT row::${table} AS typed FROM json_array_elements_text($1) AS row OFFSET 0) AS rows`,
      [JSON.stringify(batch)],
    );
    onProgress(`Restoring ${table}: ${(rows += batch.length)} rows in all`);
    [batch, characters] = [[], 0];
  };
  for await (const line of lines) {
    if (typeof line === 'string') {
      characters += line.length;
      if (batch.push(line) >= BATCH.rows || characters >= BATCH.characters) await flush();
      continue;
    }
    await flush();
    const { data: marker } = Marker.safeParse(line);
    if (!marker) throw refusal('the backup holds a line that is neither a row nor the name of a table');
    if ('table' in marker) table = marker.table;
    else announced = marker.rows;
  }
  if (rows !== announced || batch.length > 0)
    throw refusal('the backup has been cut short. Copy it again, or use another');
  return rows;
}
