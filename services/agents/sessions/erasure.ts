import { TRANSCRIPT_LIMITS, type TranscriptEntry } from '#contracts';
import type { Database, Sql, Transaction } from '#platform/database/database';
import type { Sweep } from '#platform/purges/purge-sweeper';
import { PURGED, type PurgedText } from '#platform/purges/purged-text';
import { sweepTable } from '#platform/purges/sweep-table';
import { PurgedMemory, QueuedSession, SessionEntry, SessionUsage, StoredSession } from './entities.ts';
import type { SessionRecord } from './session-record.ts';
import { lockSessions } from './session-table.ts';

export const eraseInEntry = (purged: PurgedText, entry: TranscriptEntry): TranscriptEntry =>
  withinLimits(purged.eraseFields(entry, ['text', 'output', 'files']), entry);

/** Cuts an erased entry to its limits, because the purge marker may be longer than the text that it replaces. */
function withinLimits(erased: TranscriptEntry, entry: TranscriptEntry): TranscriptEntry {
  if (erased === entry) return entry;
  const cut = (text: string, maxLength: number): string => text.slice(0, maxLength).toWellFormed();
  return {
    ...erased,
    text: cut(erased.text, TRANSCRIPT_LIMITS.text),
    output: erased.output && cut(erased.output, TRANSCRIPT_LIMITS.output),
    files: erased.files?.map((path) => cut(path, TRANSCRIPT_LIMITS.path)),
  };
}

export const eraseInRecord = (purged: PurgedText, record: SessionRecord): SessionRecord =>
  purged.eraseFields(record, ['hostname', 'branch', 'files']);

/** Erases purged text from every session of the project, whoever owns it. */
export async function sweepSessions(database: Database, { projectId, memoryIds, purged }: Sweep): Promise<void> {
  await database.transaction((sql) => erasePurgedMemories(sql, projectId, memoryIds));
  const sessionKeys: number[] = [];
  await sweepTable(database, StoredSession, { where: { projectId }, orderBy: 'key' }, async ({ key, record }, sql) => {
    if (!record) return false;
    sessionKeys.push(key);
    const erased = eraseInRecord(purged, record);
    if (erased === record) return false;
    await sql.repository(StoredSession).update({ key }, { record: erased });
    return true;
  });
  for (const sessionKey of sessionKeys) {
    await sweepTable(
      database,
      SessionEntry,
      { where: { sessionKey }, orderBy: 'position' },
      async ({ position, entry }, sql) => {
        const erased = eraseInEntry(purged, entry);
        if (erased === entry) return false;
        await sql.repository(SessionEntry).update({ sessionKey, position }, { entry: erased });
        return true;
      },
    );
  }
}

/**
 * Finds the memories that an entry shows. Their text may be cut short or escaped, but our commands print the id beside
 * it.
 */
export function memoryIdsIn({ text, output = '' }: TranscriptEntry): string[] {
  return [...new Set(`${text} ${output}`.match(/\bm_\w{8,}/g))];
}

export async function erasePurgedMemories(sql: Sql, projectId: number, memoryIds: string[]): Promise<void> {
  await lockSessions(sql, projectId);
  await sql.query(
    'INSERT INTO agents.purged_memories (project_id, memory_id) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING',
    [projectId, memoryIds],
  );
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

export async function eraseSession(sql: Transaction, key: number): Promise<void> {
  await sql.repository(QueuedSession).update({ key }, { record: null, dueAt: null, attempts: 0 });
  await sql.repository(SessionEntry).delete({ sessionKey: key });
  await sql.repository(SessionUsage).delete({ sessionKey: key });
}

export async function eraseProjectSessions(sql: Transaction, projectId: number): Promise<void> {
  await lockSessions(sql, projectId);
  await sql.repository(StoredSession).delete({ projectId });
  await sql.repository(PurgedMemory).delete({ projectId });
}

/** Erases a few old sessions, so that requests are not held up. Returns whether more may remain. */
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
