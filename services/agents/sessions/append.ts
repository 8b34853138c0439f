import {
  TRANSCRIPT_LIMITS,
  type Output,
  type ProjectContext,
  type SessionUpload,
  type TokenCounts,
  type UsageReport,
  type TranscriptEntry,
} from '#contracts';
import { redactSecrets } from '#contracts/secrets';
import { onlyRow, type Sql, type Transaction } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { newId } from '#platform/ids';
import { blockPurges } from '#platform/purges/purges';
import { eraseInEntry, eraseInRecord, erasePurgedEntries, memoryIdsIn } from './erasure.ts';
import { scheduleNotes } from './note-queue.ts';
import { newRecord, receivedOf, SessionRecord, withUpload } from './session-record.ts';
import { lockSessions } from './session-table.ts';

type Appended = Output<'appendToSession'> & { hasFinished?: boolean };

/** Redacts an entry's secrets. Our own uploader has already done so, but another client may not have. */
export function redactedEntry(entry: TranscriptEntry): TranscriptEntry {
  const clean = (text: string, maxLength: number): string =>
    redactSecrets(text).text.slice(0, maxLength).toWellFormed();
  return {
    ...entry,
    text: clean(entry.text, TRANSCRIPT_LIMITS.text),
    output: entry.output && clean(entry.output, TRANSCRIPT_LIMITS.output),
  };
}

/**
 * Stores the new entries of an upload. An upload that would leave a gap is refused, so entries keep their file's order.
 */
export async function append(
  sql: Transaction,
  upload: SessionUpload,
  { project, caller }: ProjectContext,
): Promise<Appended> {
  const purged = await blockPurges(sql, project.id);
  await lockSessions(sql, project.id);
  const identity = [project.id, upload.agentSessionId, upload.agentCli, caller.person];
  const [found] = await sql.query<{ key: number; id: string; record: unknown }>(
    `SELECT key, id, record FROM agents.sessions
     WHERE (project_id, agent_session_id, agent_cli, owner) = ($1, $2, $3, $4)`,
    identity,
  );
  if (found?.record === null) return { status: 'deleted', id: found.id, added: 0 };
  const stored = found && parseStored(SessionRecord, found.record, 'StoredSession.record');
  if (upload.from > receivedOf(stored, upload.subagent)) return { status: 'gap', id: found?.id ?? null, added: 0 };
  const { key, id } =
    found ??
    onlyRow(
      await sql.query<{ key: number; id: string }>(
        `INSERT INTO agents.sessions (project_id, agent_session_id, agent_cli, owner, id)
         VALUES ($1, $2, $3, $4, $5) RETURNING key, id`,
        [...identity, newId('s')],
      ),
    );

  const before = stored ?? newRecord(upload);
  const entries = upload.entries.map((entry) => eraseInEntry(purged, entry));
  const added = await addEntries(sql, key, before.counts.entries, entries);
  if (added.some((entry) => memoryIdsIn(entry).length > 0)) await erasePurgedEntries(sql, project.id, key);
  const record = eraseInRecord(purged, withUpload(before, upload, added));
  if (added.length > 0 && !caller.userModel) record.hasLesserUploader = true;
  if (upload.usage.length > 0) record.tokens = await addUsage(sql, key, upload.usage);
  const hasFinished = record.finishedAt !== null && record.counts.entries > record.announced;
  if (hasFinished) record.announced = record.counts.entries;
  await sql.query('UPDATE agents.sessions SET record = $2, updated_at = now() WHERE key = $1', [
    key,
    JSON.stringify(record),
  ]);
  if (added.length > 0 || hasFinished) await scheduleNotes(sql, key, record.finishedAt !== null);
  return { status: 'stored', id, added: added.length, hasFinished };
}

async function addEntries(sql: Sql, key: number, count: number, given: TranscriptEntry[]): Promise<TranscriptEntry[]> {
  if (given.length === 0) return [];
  const stored = await sql.query<{ id: string }>(
    'SELECT id FROM agents.session_entries WHERE session_key = $1 AND id = ANY ($2)',
    [key, given.map(({ id }) => id)],
  );
  const known = new Set(stored.map(({ id }) => id));
  const added = given.filter(({ id }) => !known.has(id) && known.add(id));
  const rows = added.map((entry, index) => ({ place: count + index + 1, entry, mentions: memoryIdsIn(entry) }));
  await sql.query(
    `INSERT INTO agents.session_entries (session_key, position, id, entry, memory_ids)
     SELECT $1, place, entry->>'id', entry, mentions
     FROM jsonb_to_recordset($2) AS given (place integer, entry jsonb, mentions text[])`,
    [key, JSON.stringify(rows)],
  );
  return added;
}

async function addUsage(sql: Sql, key: number, usage: UsageReport[]): Promise<TokenCounts> {
  await sql.query(
    `INSERT INTO agents.session_usage AS kept (session_key, id, input, cache_read, cache_write, output)
     SELECT $1, id, max(input), max("cacheRead"), max("cacheWrite"), max(output)
     FROM jsonb_to_recordset($2) AS given (id text, input bigint, "cacheRead" bigint, "cacheWrite" bigint, output bigint)
     GROUP BY id
     ON CONFLICT (session_key, id) DO UPDATE SET
       input = greatest(kept.input, excluded.input), cache_read = greatest(kept.cache_read, excluded.cache_read),
       cache_write = greatest(kept.cache_write, excluded.cache_write), output = greatest(kept.output, excluded.output)`,
    [key, JSON.stringify(usage)],
  );
  return onlyRow(
    await sql.query<TokenCounts>(
      `SELECT sum(input)::float8 AS input, sum(cache_read)::float8 AS "cacheRead",
              sum(cache_write)::float8 AS "cacheWrite", sum(output)::float8 AS output
       FROM agents.session_usage WHERE session_key = $1`,
      [key],
    ),
  );
}
