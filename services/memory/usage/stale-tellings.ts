import type { Output, StaleCause } from '#contracts';
import { isMarkedWrong } from '#contracts/marks';
import { isoTime, type Sql } from '#platform/database/database';

const MAX_JUDGED = 500;
const MAX_LISTED = 20;

/** Describes one time that an agent was told a memory of the project. */
export interface Told {
  id: string;
  at: string;
  /** This is true if the version that was told carried a warning. */
  wasStale: boolean;
  /** This is the last warning that the same text has had. */
  staleReason: string | null;
  /** The session had been told these memories by then, or was told them together with this one. */
  known: string[];
}

/** Describes a successor or a later note, which should be told together with the earlier memory. */
export interface FollowUp {
  id: string;
  occurredAt: string;
}

/**
 * Returns why the agent was misled, if it was. Memories from after the telling do not count, since they could not have
 * been told.
 */
export function staleCause(told: Told, successors: FollowUp[], later: FollowUp[]): StaleCause | undefined {
  const isLeftOut = (followUps: FollowUp[]): boolean => {
    const due = followUps.filter(({ occurredAt }) => occurredAt <= told.at);
    return due.length > 0 && !due.some(({ id }) => told.known.includes(id));
  };
  if (isMarkedWrong(told)) return 'marked_wrong';
  if (isLeftOut(successors)) return 'without_successor';
  if (isLeftOut(later)) return 'without_later_note';
  return told.wasStale ? 'stale' : undefined;
}

export function tallyStale(causes: { id: string; cause?: StaleCause }[]): Output<'countStaleTellings'> {
  const tallies = new Map<string, { id: string; cause: StaleCause; times: number }>();
  for (const { id, cause } of causes) {
    const key = `${cause} ${id}`;
    if (cause) tallies.set(key, { id, cause, times: (tallies.get(key)?.times ?? 0) + 1 });
  }
  const worst = [...tallies.values()].sort((a, b) => b.times - a.times).slice(0, MAX_LISTED);
  return { told: causes.length, stale: causes.filter(({ cause }) => cause).length, worst };
}

/**
 * Returns the latest tellings from everybody's sessions. Private memories are left out, also from what a session knew.
 */
export function latestTold(sql: Sql, projectId: number): Promise<Told[]> {
  return sql.query<Told>(
    `WITH judged AS (
       SELECT key, person, agent_session_id, at, memory_id, doc FROM memory.tellings JOIN memory.told_memories ON telling = key
       WHERE project_id = $1 AND holder_id = $1 ORDER BY at DESC LIMIT ${MAX_JUDGED}
     ), sessions AS (
       SELECT key, ARRAY(
         SELECT memory_id FROM memory.tellings earlier JOIN memory.told_memories ON telling = earlier.key
         WHERE earlier.project_id = $1 AND earlier.person = one.person AND earlier.agent_session_id = one.agent_session_id
           AND earlier.at <= one.at AND holder_id = $1
         UNION SELECT memory_id FROM memory.told_memories WHERE telling = one.key AND holder_id = $1) AS known
       FROM (SELECT DISTINCT key, person, agent_session_id, at FROM judged) AS one
     )
     SELECT v.id, ${isoTime('at')} AS at, known, v.stale_reason IS NOT NULL AS "wasStale",
       (SELECT stale_reason FROM memory.versions WHERE project_id = $1 AND id = v.id AND worded_at = v.worded_at ORDER BY version DESC LIMIT 1) AS "staleReason"
     FROM judged JOIN sessions USING (key) JOIN memory.versions v USING (doc)`,
    [projectId],
  );
}

/** Returns, for each of these memories, those that have superseded it directly or through others. */
export async function successorsOf(sql: Sql, projectId: number, ids: string[]): Promise<(FollowUp & { of: string })[]> {
  return sql.query(
    `WITH RECURSIVE chain (of, id) AS (
       SELECT id, id FROM unnest($2::text[]) AS id
       UNION SELECT of, from_id FROM chain JOIN memory.relations ON project_id = $1 AND to_id = chain.id AND type = 'supersedes'
     )
     SELECT of, id, ${isoTime('occurred_at')} AS "occurredAt" FROM chain JOIN memory.versions USING (id)
     WHERE project_id = $1 AND replaced_at IS NULL AND status <> 'deleted' AND id <> of`,
    [projectId, ids],
  );
}
