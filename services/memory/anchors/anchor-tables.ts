import { Any } from 'typeorm';
import { Memory, type AnchoredMemory, type Input } from '#contracts';
import { isoTime, onlyRow, type Repositories, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import type { Unparsed } from '../unparsed.ts';
import { AnchorState, StoredCheckedCommit } from './entities.ts';

/** These two expressions must match their indexes on memory.versions exactly, or Postgres will not use the indexes. */
const LIVE_PATHS = `CASE WHEN replaced_at IS NULL AND status = 'active' THEN jsonb_path_query_array(sources, '$[*].path') END`;
const ANCHORED = `replaced_at IS NULL AND status = 'active' AND sources @? '$[*].path'`;

export type StoredAnchorState = Omit<AnchorState, 'projectId'>;

type AnchoredVersion = Omit<AnchoredMemory, 'landed'> & { doc: number };

/**
 * Returns the memories anchored to these paths or their folders. Exact paths come first, then fresh before stale, then
 * the more important and the newer.
 */
export async function versionsAnchoredTo(
  sql: Sql,
  projectId: number,
  { paths, repository, limit }: Input<'anchoredMemories'>,
): Promise<VersionRow[]> {
  const folders = paths.flatMap((path) => Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index)));
  // The inner query fits no other index, so a planner with no statistics cannot pick one that reads the whole project.
  const found = await sql.query<{ doc: number }>(
    `SELECT doc FROM unnest($2::text[]) AS wanted (path),
       LATERAL (SELECT doc, project_id, sources, stale_reason, importance FROM memory.versions
                WHERE sources <> '[]' AND ${LIVE_PATHS} @> jsonb_build_array(wanted.path) OFFSET 0) AS v
     WHERE project_id = $1 AND EXISTS (SELECT FROM jsonb_array_elements(sources) AS source
       WHERE source->>'path' = wanted.path AND coalesce(source->>'repository' = $4, true))
     GROUP BY doc, stale_reason, importance
     ORDER BY bool_or(wanted.path = ANY ($3)) DESC, stale_reason IS NOT NULL, importance DESC, doc DESC LIMIT $5`,
    [projectId, [...new Set([...paths, ...folders])], paths, repository, limit],
  );
  return versionsByDoc(
    sql,
    found.map(({ doc }) => doc),
  );
}

export async function lastAnchoredDoc(sql: Sql, projectId: number): Promise<number> {
  const rows = await sql.query<{ doc: number | null }>(
    `SELECT max(doc) AS doc FROM memory.versions WHERE project_id = $1 AND ${ANCHORED}`,
    [projectId],
  );
  return onlyRow(rows).doc ?? 0;
}

/** Returns anchored memories in the order of their docs, so that one number records how far a check has got. */
export async function anchoredVersions(
  sql: Sql,
  projectId: number,
  { names, after, upTo, limit }: { names: string[]; after: number; upTo: number; limit: number },
): Promise<AnchoredVersion[]> {
  const rows = await sql.query<Unparsed<AnchoredVersion, 'sources'>>(
    `SELECT doc, id, version, summary, sources, ${isoTime('created_at')} AS "createdAt",
       coalesce(starts_with(external_id, 'doc:'), false) AS "isSection"
     FROM memory.versions WHERE project_id = $1 AND ${ANCHORED} AND doc > $2 AND doc <= $3
       AND EXISTS (SELECT FROM jsonb_array_elements(sources) AS source
                   WHERE source ? 'path' AND coalesce(source->>'repository' = ANY ($4), true) OFFSET 0)
     ORDER BY doc LIMIT $5`,
    [projectId, after, upTo, names, limit],
  );
  return rows.map((row) => ({
    ...row,
    sources: parseStored(Memory.shape.sources, row.sources, 'VersionRecord.sources'),
  }));
}

/**
 * Under review, each person's agents have a progress row of their own. It spares them a second check, and does not
 * count for the team.
 */
export const ownCheckKey = (repository: string, person: string): string => `${repository}\n${person}`;

export function checkedCommit(
  sql: Repositories,
  projectId: number,
  repository: string,
): Promise<StoredCheckedCommit | null> {
  return sql.repository(StoredCheckedCommit).findOneBy({ projectId, repository });
}

export async function saveCheckedCommit(
  sql: Sql,
  projectId: number,
  { repository, commit, committedAt, through }: Input<'reportAnchors'>,
): Promise<void> {
  await sql.query(
    `INSERT INTO memory.checked_commits AS earlier (project_id, repository, commit, committed_at, through)
     SELECT id, $2, $3, $4, $5 FROM memory.projects WHERE id = $1
     ON CONFLICT (project_id, repository) DO UPDATE SET commit = $3, committed_at = $4,
       through = CASE WHEN earlier.commit = $3 THEN greatest(earlier.through, $5) ELSE $5 END`,
    [projectId, repository, commit, committedAt, through],
  );
}

export async function anchorStatesOf(
  sql: Repositories,
  projectId: number,
  memoryIds: string[],
): Promise<AnchorState[]> {
  if (memoryIds.length === 0) return [];
  return sql.repository(AnchorState).findBy({ projectId, memoryId: Any(memoryIds) });
}

export async function saveAnchorStates(sql: Sql, projectId: number, states: StoredAnchorState[]): Promise<void> {
  await sql.query(
    `INSERT INTO memory.anchor_standings (project_id, memory_id, repository, doc, landed, finding, reason)
     SELECT $1, * FROM json_to_recordset($2) AS ("memoryId" text, repository text, doc bigint, landed text[], finding text, reason text)
     ON CONFLICT (project_id, memory_id, repository)
     DO UPDATE SET landed = excluded.landed, finding = excluded.finding, reason = excluded.reason`,
    [projectId, JSON.stringify(states)],
  );
}
