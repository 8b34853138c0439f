import { operations, type Output } from '#contracts';
import { isoTime, onlyRow, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import type { Unparsed } from '../unparsed.ts';

const TOP_TAGS = 25;
const GROWTH_DAYS = 30;

const Counts = operations.projectStats.output.omit({ project: true, languageModelTokens: true });
type Counts = Omit<Output<'projectStats'>, 'project' | 'languageModelTokens'>;

const mostUsed = (name: string, value: string): string =>
  `(SELECT coalesce(json_agg(top), '[]') FROM (SELECT ${name}, count(*) FROM (SELECT ${value} AS ${name} FROM memories WHERE status = 'active') AS used
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${TOP_TAGS}) AS top)`;

/** Counts a project's memories by status, and its active ones by tag and by type. */
export async function countMemories(sql: Sql, projectId: number): Promise<Counts> {
  const rows = await sql.query<Unparsed<Counts, 'topTags' | 'types'>>(
    `WITH memories AS (SELECT status, tags, type, updated_at FROM memory.versions WHERE project_id = $1 AND replaced_at IS NULL)
     SELECT count(*) AS total, count(*) FILTER (WHERE status = 'active') AS active, count(*) FILTER (WHERE status = 'deleted') AS deleted,
       count(*) FILTER (WHERE status = 'superseded') AS superseded, count(*) FILTER (WHERE status = 'deprecated') AS deprecated,
       ${mostUsed('tag', 'unnest(tags)')} AS "topTags", ${mostUsed('type', 'type')} AS types, ${isoTime('max(updated_at)')} AS "lastChangeAt"
     FROM memories`,
    [projectId],
  );
  return parseStored(Counts, onlyRow(rows), 'counts');
}

export async function growthOf(sql: Sql, projectId: number): Promise<Output<'projectGrowth'>> {
  const rows = await sql.query<Unparsed<Output<'projectGrowth'>, 'days'>>(
    `WITH daily AS (
       SELECT (created_at AT TIME ZONE 'UTC')::date AS day, count(*) AS added, count(*) FILTER (WHERE status = 'active') AS active,
         count(*) FILTER (WHERE status = 'active' AND sources <> '[]' AND sources @? '$[*].fingerprint') AS anchored,
         count(stale_reason) FILTER (WHERE status = 'active') AS stale
       FROM memory.versions WHERE project_id = $1 AND replaced_at IS NULL GROUP BY 1
     ), days AS (SELECT (now() AT TIME ZONE 'UTC')::date - back AS day FROM generate_series(0, ${GROWTH_DAYS} - 1) AS back)
     SELECT coalesce(sum(active), 0)::bigint AS active, coalesce(sum(anchored), 0)::bigint AS anchored, coalesce(sum(stale), 0)::bigint AS stale,
       (SELECT json_agg(json_build_object('day', day, 'added', coalesce(added, 0)) ORDER BY day) FROM days LEFT JOIN daily USING (day)) AS days
     FROM daily`,
    [projectId],
  );
  return parseStored(operations.projectGrowth.output, onlyRow(rows), 'growth');
}
