import type { Sql } from '#platform/database/database';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { byArrival, contentHash } from '../memories/version.ts';
import { PriorDecisions } from './prior-decisions.ts';
import { mergeOf, MAX_RETIRED, type Candidate } from './steps.ts';

/**
 * Conversation turns, document sections and commits are never retired as duplicates, since each is a record of its own.
 */
const MAY_BE_RETIRED = `replaced_at IS NULL AND status = 'active' AND thread IS NULL AND NOT starts_with(coalesce(external_id, ''), 'commit:')`;

/**
 * Returns content hashes that occur more than once. The order is random, so that copies which must stay apart cannot
 * hide the rest for ever.
 */
export async function repeatedHashes(sql: Sql, projectId: number, limit: number): Promise<string[]> {
  const rows = await sql.query<{ hash: string }>(
    `SELECT content_hash AS hash FROM memory.versions WHERE project_id = $1 AND ${MAY_BE_RETIRED}
     GROUP BY 1 HAVING count(*) > 1 ORDER BY random() LIMIT $2`,
    [projectId, limit],
  );
  return rows.map(({ hash }) => hash);
}

/** Returns, for each content hash, a step that merges its copies into the oldest. */
export async function exactDuplicates(sql: Sql, projectId: number, hashes: string[]): Promise<Candidate[]> {
  // "+ 0" keeps Postgres from walking the whole project in order, in place of looking the hash up.
  const found = await sql.query<{ docs: number[] }>(
    `SELECT docs FROM unnest($2::text[]) AS hash, LATERAL (
       SELECT array_agg(doc) AS docs FROM (
         SELECT doc FROM memory.versions WHERE project_id = $1 AND content_hash = hash AND ${MAY_BE_RETIRED}
         ORDER BY sequence + 0 LIMIT ${MAX_RETIRED} + 1) AS oldest
       HAVING count(*) > 1) AS copies`,
    [projectId, [...new Set(hashes)]],
  );
  if (found.length === 0) return [];
  const copies = (
    await versionsByDoc(
      sql,
      found.flatMap(({ docs }) => docs),
    )
  ).sort(byArrival);
  const priorDecisions = await PriorDecisions.about(sql, projectId, copies);
  const groups = new Map<string, VersionRow[]>();
  for (const copy of copies) {
    // A merge keeps the others' tags, sources and importance, but would lose these fields, so the copies must agree on
    // them.
    const key = JSON.stringify([contentHash(copy), copy.summary, copy.type, copy.staleReason]);
    const group = groups.get(key) ?? [];
    if (!group.some((other) => priorDecisions.keepApart(other, copy))) groups.set(key, [...group, copy]);
  }
  return [...groups.values()]
    .filter((memories) => memories.length > 1)
    .map((memories) => ({
      kind: 'exact_duplicate',
      action: mergeOf(memories),
      reason: 'These are the same, letter for letter.',
      memories,
    }));
}
