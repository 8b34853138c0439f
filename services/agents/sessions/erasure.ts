import type { TranscriptEntry } from '#contracts';
import type { Sql } from '#platform/database/database';
import { lockSessions } from './session-table.ts';

const PURGED = '[PURGED]';

/** The purge event gives ids alone, and our commands print a memory's id beside its text. */
export function memoryIdsIn({ text, output = '' }: TranscriptEntry): string[] {
  return [...new Set(`${text} ${output}`.match(/\bm_\w{8,}/g))];
}

export async function erasePurgedMemories(sql: Sql, projectId: number, memoryIds: string[]): Promise<void> {
  await lockSessions(sql, projectId);
  await sql.query('INSERT INTO agents.purged_memories SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING', [
    projectId,
    memoryIds,
  ]);
  await erasePurgedEntries(sql, projectId);
}

/** The entry's row stays, so that a second upload does not bring its text back. */
export async function erasePurgedEntries(sql: Sql, projectId: number, sessionKey?: number): Promise<void> {
  await sql.query(
    `UPDATE agents.session_entries SET entry = (entry - 'output') || $3::jsonb, memory_ids = '{}'
     WHERE memory_ids <> '{}'
       AND session_key IN (SELECT key FROM agents.sessions WHERE project_id = $1 AND ($2::bigint IS NULL OR key = $2))
       AND EXISTS (SELECT FROM agents.purged_memories WHERE project_id = $1 AND memory_id = ANY (memory_ids))`,
    [projectId, sessionKey, JSON.stringify({ text: PURGED })],
  );
}

export async function eraseSession(sql: Sql, key: number): Promise<void> {
  await sql.query(
    `WITH entries AS (DELETE FROM agents.session_entries WHERE session_key = $1),
          tokens AS (DELETE FROM agents.session_usage WHERE session_key = $1)
     UPDATE agents.sessions SET record = NULL WHERE key = $1`,
    [key],
  );
}

export async function eraseProjectSessions(sql: Sql, projectId: number): Promise<void> {
  await lockSessions(sql, projectId);
  await sql.query(
    `WITH purged AS (DELETE FROM agents.purged_memories WHERE project_id = $1)
     DELETE FROM agents.sessions WHERE project_id = $1`,
    [projectId],
  );
}

/** A few at a time, so that requests get their turn. Says whether there may be more. */
export async function eraseOldSessions(sql: Sql, days: number): Promise<boolean> {
  const erased = await sql.query(
    `DELETE FROM agents.sessions WHERE key = ANY (ARRAY(
       SELECT key FROM agents.sessions WHERE record IS NOT NULL AND updated_at < now() - make_interval(days => $1)
       LIMIT 10 FOR UPDATE SKIP LOCKED))
     RETURNING 1`,
    [days],
  );
  return erased.length > 0;
}
