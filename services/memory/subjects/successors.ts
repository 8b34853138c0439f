import { isoTime, type Sql } from '#platform/database/database';
import { passesFilters, type Scope } from '../index/scope.ts';
import type { Version } from '../memories/version.ts';

export interface Succession {
  retiredDoc: number;
  retiredId: string;
  doc: number;
  id: string;
  stale: boolean;
}

/**
 * For each superseded memory, finds the active ones at the end of its chain that pass the scope's filters. One that was merged leads
 * to the one that was kept. Chains are known only as they are today, so a search of the past passes no docs.
 */
export async function successorsOf(sql: Sql, retiredDocs: number[], scope: Scope): Promise<Succession[]> {
  if (retiredDocs.length === 0) return [];
  const rows = await sql.query<Succession & Pick<Version, 'tags' | 'type' | 'occurredAt'>>(
    `WITH RECURSIVE chain (retired_doc, retired_id, project_id, id) AS (
       SELECT doc, id, project_id, id FROM memory.versions WHERE doc = ANY ($1)
       UNION
       SELECT retired_doc, retired_id, chain.project_id, next.id FROM chain, LATERAL (
         SELECT from_id AS id FROM memory.relations WHERE project_id = chain.project_id AND to_id = chain.id AND type = 'supersedes'
         UNION ALL SELECT to_id FROM memory.relations WHERE project_id = chain.project_id AND from_id = chain.id AND type = 'duplicates') AS next
       WHERE EXISTS (SELECT FROM memory.versions WHERE project_id = chain.project_id AND id = chain.id AND replaced_at IS NULL AND status = 'superseded' OFFSET 0))
     SELECT retired_doc AS "retiredDoc", retired_id AS "retiredId", v.doc, v.id, v.stale_reason IS NOT NULL AS stale,
       v.tags, v.type, ${isoTime('v.occurred_at')} AS "occurredAt"
     FROM chain, LATERAL (SELECT * FROM memory.versions WHERE project_id = chain.project_id AND id = chain.id OFFSET 0) AS v
     WHERE v.status = 'active' AND v.replaced_at IS NULL`,
    [retiredDocs],
  );
  return rows.filter((row) => passesFilters(row, scope));
}

/** Returns the docs of the superseded memories that were anchored or tied to these files. */
export async function retiredAbout(sql: Sql, projectId: number, paths: string[]): Promise<number[]> {
  const rows = await sql.query<{ doc: number }>(
    `SELECT doc FROM memory.versions WHERE project_id = $1 AND replaced_at IS NULL AND status = 'superseded' AND sources <> '[]'
       AND (jsonb_path_query_array(sources, '$[*].path') || jsonb_path_query_array(sources, '$[*].edited[*]')) ?| $2
       AND (thread IS NULL OR thread <> ALL ($2))`,
    [projectId, paths],
  );
  return rows.map(({ doc }) => doc);
}
