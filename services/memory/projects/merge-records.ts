import { Any, ArrayContainedBy } from 'typeorm';
import type { Repositories, Sql } from '#platform/database/database';
import { Purge } from '#platform/purges/purge.entity';
import { eraseVersions } from '../index/index-writes.ts';
import { LearningSession } from '../learning/entities.ts';
import { StoredRelation } from '../memories/entities.ts';
import { invalidateResidentIndexes } from './project-table.ts';

/** Erases the memories that were copied to another project, unless they have changed since. */
export async function eraseCopied(
  sql: Repositories,
  projectId: number,
  copied: { id: string; version: number }[],
): Promise<void> {
  const unchanged = await sql.query<{ id: string }>(
    `SELECT id FROM memory.versions JOIN json_to_recordset($2) AS copied (id text, version integer) USING (id, version)
     WHERE project_id = $1 AND replaced_at IS NULL`,
    [projectId, JSON.stringify(copied)],
  );
  const ids = unchanged.map(({ id }) => id);
  await eraseVersions(sql, projectId, ids);
  await sql.repository(StoredRelation).delete({ projectId, fromId: Any(ids) });
  await invalidateResidentIndexes(sql, projectId);
}

/** Moves the tasks of one store of notes to another, except those that the target already has. */
export async function moveSessionTasks(sql: Sql, sourceId: number, targetId: number): Promise<void> {
  await sql.query(
    `UPDATE memory.session_tasks old SET store_id = $2 WHERE store_id = $1
       AND NOT EXISTS (SELECT FROM memory.session_tasks WHERE store_id = $2 AND session_id = old.session_id AND task_key = old.task_key)`,
    [sourceId, targetId],
  );
}

/** Moves the proposals whose memories have arrived, the finished purges, and what is known of commits, decision records and sessions. */
export async function moveRecords(sql: Repositories, sourceId: number, targetId: number): Promise<void> {
  await sql.query(
    `UPDATE memory.proposals SET project_id = $2 WHERE project_id = $1
       AND NOT EXISTS (SELECT FROM unnest(memory_ids) AS named WHERE NOT EXISTS (SELECT FROM memory.versions WHERE project_id = $2 AND id = named))`,
    [sourceId, targetId],
  );
  await sql.query(
    `WITH moved AS (
       UPDATE memory.commits old SET project_id = $2 WHERE project_id = $1
         AND NOT EXISTS (SELECT FROM memory.commits WHERE project_id = $2 AND repository = old.repository AND commit = old.commit) RETURNING key)
     UPDATE memory.commit_files SET project_id = $2 WHERE commit_key IN (SELECT key FROM moved)`,
    [sourceId, targetId],
  );
  await sql.query(
    `INSERT INTO memory.declared_successions (project_id, from_id, to_id)
     SELECT $2, from_id, to_id FROM memory.declared_successions WHERE project_id = $1 ON CONFLICT DO NOTHING`,
    [sourceId, targetId],
  );
  await sql.repository(LearningSession).update({ projectId: sourceId }, { projectId: targetId });
  await sql.repository(Purge).update({ projectId: sourceId, pending: ArrayContainedBy([]) }, { projectId: targetId });
}
