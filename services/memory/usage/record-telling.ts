import { actorOf, describeActor, HOOK_OCCASIONS, type ProjectContext, type TellingReport } from '#contracts';
import type { Transaction } from '#platform/database/database';
import { blockPurges } from '#platform/purges/purges';
import { insertEntries } from '../activity/activity-table.ts';

/**
 * Stores a report, unless it is a duplicate. A memory counts only if it is in the project or in `privateHolders`, which
 * are the caller's own. Nothing is kept of any other, such as one that was purged meanwhile.
 */
export async function recordTelling(
  sql: Transaction,
  { id, via, agentSessionId, characters, memories, ...report }: TellingReport,
  { caller, project }: ProjectContext,
  privateHolders: number[],
): Promise<void> {
  await blockPurges(sql, project.id);
  // The clock of an agent's machine may run ahead.
  const at = new Date(Math.min(Date.now(), report.at ? Date.parse(report.at) : Infinity)).toISOString();
  const actor = describeActor(actorOf(caller));
  const [telling] = await sql.query<{ key: number }>(
    `INSERT INTO memory.tellings (project_id, person, id, is_private, actor, agent_session_id, via, characters, at)
     SELECT id, $2, $3, $4, $5, $6, $7, $8, $9 FROM (SELECT id FROM memory.projects WHERE id = $1 FOR KEY SHARE) AS project
     ON CONFLICT DO NOTHING RETURNING key`,
    [project.id, caller.person, id, caller.userModel, actor, agentSessionId, via, characters, at],
  );
  if (!telling || memories.length === 0) return;

  const shared = await sql.query<{ id: string }>(
    `WITH told AS (
       INSERT INTO memory.told_memories (telling, place, holder_id, memory_id, doc, characters, form)
       SELECT $1, place, v.project_id, given.id, v.doc, characters, form
       FROM json_to_recordset($2) AS given (place integer, id text, version integer, private boolean, characters integer, form text),
         LATERAL (SELECT doc, project_id FROM memory.versions
                  WHERE project_id = ANY (CASE given.private WHEN true THEN $4::integer[] WHEN false THEN ARRAY[$3::integer] ELSE $3 || $4 END)
                    AND id = given.id AND coalesce(version = given.version, replaced_at IS NULL)
                  ORDER BY project_id <> $3 LIMIT 1 FOR KEY SHARE) AS v
       RETURNING *
     ), counted AS (
       INSERT INTO memory.told_totals AS total (holder_id, memory_id, doc, times, first_at, last_at)
       SELECT holder_id, memory_id, min(doc), 1, $5, $5 FROM told GROUP BY 1, 2 ORDER BY 1, 2
       ON CONFLICT (holder_id, memory_id) DO UPDATE
         SET times = total.times + 1, first_at = least(total.first_at, $5), last_at = greatest(total.last_at, $5)
     )
     SELECT memory_id AS id FROM told WHERE holder_id = $3 GROUP BY 1 ORDER BY min(place)`,
    [
      telling.key,
      JSON.stringify(memories.map((memory, place) => ({ ...memory, place }))),
      project.id,
      privateHolders,
      at,
    ],
  );
  // A tool's search is in the activity log already. A hook that told only private memories must leave no trace there.
  if (shared.length === 0 || !HOOK_OCCASIONS.some((occasion) => occasion === via)) return;
  const memoryIds = shared.map((memory) => memory.id);
  await insertEntries(sql, [
    { projectId: project.id, at, level: 'info', kind: 'suggest', actor, memoryIds, message: via, query: null },
  ]);
}
