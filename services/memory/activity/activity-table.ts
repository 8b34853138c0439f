import { describeActor, type Actor } from '#contracts';
import type { Sql } from '#platform/database/database';
import type { PendingEvent } from '../memories/project-writer.ts';
import type { ActivityEntry } from './activity-entry.entity.ts';

/** Only the entry of a search has an asker. */
export type Entry = Omit<ActivityEntry, 'key' | 'at' | 'asker' | 'isPrivate'> & {
  at: string;
  asker?: string;
  isPrivate?: boolean;
};

export function recordChange(
  sql: Sql,
  projectId: number,
  actor: Actor,
  { type, memoryIds, proposalId, dreamId }: PendingEvent,
): Promise<void> {
  const at = new Date().toISOString();
  return insertEntries(sql, [
    {
      projectId,
      at,
      level: 'info',
      kind: type,
      actor: describeActor(actor),
      memoryIds,
      message: proposalId ?? dreamId ?? null,
      query: null,
    },
  ]);
}

/**
 * Inserts buffered entries. It drops an entry whose project has been deleted since, and a query that is older than the
 * last purge.
 */
export async function insertEntries(sql: Sql, entries: Entry[]): Promise<void> {
  await sql.query(
    `INSERT INTO memory.activity (project_id, at, level, kind, actor, memory_ids, message, asker, is_private, query)
     SELECT "projectId", at, level, kind, actor, "memoryIds", message, asker, "isPrivate",
       CASE WHEN at > (SELECT purged_at FROM memory.projects WHERE id = "projectId") THEN query END
     FROM json_to_recordset($1) AS ("projectId" integer, at timestamptz, level text, kind text, actor text, "memoryIds" text[], message text,
       asker text, "isPrivate" boolean, query text)
     WHERE "projectId" IS NULL OR EXISTS (SELECT FROM memory.projects WHERE id = "projectId" FOR KEY SHARE)`,
    [JSON.stringify(entries)],
  );
}
