import { labelOpening } from '#contracts/marks';
import { Parameters, type Sql } from '#platform/database/database';
import { cleanTags } from '../memories/version.ts';
import { COMPARED_CHARACTERS } from '../text/compared-words.ts';
import { PAGE, type FeedVersion } from './resident/feed.ts';
import { isFiltered, type Scope } from './scope.ts';
import { NEIGHBOUR_REACH, type Candidate, type PassageHit } from './search-index.ts';
import { vectorParameter } from './vector-table.ts';

// The resident and the stored index must agree on a candidate's fields and on what a scope means, so the statements that
// depend on either are kept together. None returns JSON, since parsing a million rows would slow the reading of a project.

const milliseconds = (time: string): string => `round(date_part('epoch', ${time}) * 1000)`;

/** A statement with `CANDIDATE_COLUMNS` passes this as `$1`. */
const WRONG_LABEL = labelOpening('wrong');

const CANDIDATE_COLUMNS = `v.doc, v.id, v.sequence, v.thread_key AS "threadKey", v.thread_position AS "threadPosition",
  v.speaker, v.tags, v.importance, v.length,
  CASE WHEN v.sources = '[]' THEN '{}' ELSE ARRAY(SELECT jsonb_array_elements_text(jsonb_path_query_array(v.sources, '$[*].path'))) END AS paths,
  ${milliseconds('v.occurred_at')} AS "occurredAt",
  ${milliseconds('CASE WHEN v.occurred_given THEN v.occurred_at ELSE v.worded_at END')} AS "statedAt",
  v.stale_reason IS NOT NULL AS stale, starts_with(coalesce(v.stale_reason, ''), $1) AS "markedWrong",
  v.status = 'superseded' AS retired,
  CASE WHEN v.external_id ^@ 'commit:' THEN 'commit'
       WHEN v.thread IS NULL AND NOT coalesce(v.external_id, '') ^@ 'pack:' THEN 'note' ELSE 'other' END AS kind,
  v.novelty, v.asks, v.tells_time AS "tellsTime"`;

const KNOWN_SINCE = 'memory.known_since(v.version, v.created_at, v.updated_at)';

/**
 * Reads the next page of a project's feed. Comparing `(project_id, doc)` as a row keeps Postgres from walking the primary key
 * through other projects.
 */
export function readVersions(sql: Sql, projectId: number, afterDoc: number): Promise<FeedVersion[]> {
  return sql.query(
    `SELECT ${CANDIDATE_COLUMNS}, left(v.text, ${COMPARED_CHARACTERS}) AS opening, v.type, v.status = 'active' AS active,
       ${milliseconds(KNOWN_SINCE)} AS "knownAt", ${milliseconds('v.replaced_at')} AS "replacedAt",
       own.terms, own.frequencies, own.length AS "indexedLength",
       old.doc AS "oldDoc", ${milliseconds('old.replaced_at')} AS "oldUntil", old.terms AS "oldTerms"
     FROM (SELECT * FROM memory.versions WHERE (project_id, doc) > ($2, $3) AND project_id <= $2 ORDER BY project_id, doc LIMIT ${PAGE}) AS v
       CROSS JOIN LATERAL (
         SELECT array_agg(term) AS terms, array_agg(frequency) AS frequencies, max(length) AS length FROM memory.postings WHERE doc = v.doc) AS own
       LEFT JOIN LATERAL (
         SELECT doc, replaced_at, ARRAY(SELECT term FROM memory.postings WHERE doc = earlier.doc) AS terms FROM memory.versions earlier
         WHERE v.version > 1 AND project_id = v.project_id AND id = v.id AND version < v.version ORDER BY version DESC LIMIT 1) AS old ON true`,
    [WRONG_LABEL, projectId, afterDoc],
  );
}

/** Reads `docs` and the thread neighbours of `centres`, as far as they are in scope, in the order of their docs. */
export function readCandidates(sql: Sql, docs: number[], centres: number[], scope: Scope): Promise<Candidate[]> {
  const parameters = new Parameters();
  parameters.add(WRONG_LABEL);
  // unchecked-sql: It has a condition for each filter of the search.
  return sql.query(
    `SELECT ${CANDIDATE_COLUMNS}
     FROM (SELECT * FROM memory.versions WHERE doc = ANY (${parameters.add(docs)}::bigint[] || ARRAY(
       SELECT near.doc FROM memory.versions best, LATERAL (
         SELECT doc FROM memory.versions WHERE thread_key = best.thread_key
         AND thread_position BETWEEN best.thread_position - ${NEIGHBOUR_REACH} AND best.thread_position + ${NEIGHBOUR_REACH} OFFSET 0) AS near
       WHERE best.doc = ANY (${parameters.add(centres)}))) OFFSET 0) AS v
     WHERE ${versionInScope(scope, parameters)} ORDER BY v.doc`,
    parameters.values,
  );
}

export async function docsInScope(sql: Sql, docs: number[], scope: Scope): Promise<number[]> {
  const parameters = new Parameters();
  // unchecked-sql: It has a condition for each filter of the search.
  const rows = await sql.query<{ doc: number }>(
    `SELECT doc FROM memory.versions v WHERE doc = ANY (${parameters.add(docs)}) AND ${versionInScope(scope, parameters)}`,
    parameters.values,
  );
  return rows.map(({ doc }) => doc);
}

/** Compares the vector with every passage in scope, and returns the nearest. Without a filter it reads no version. */
export function scanPassages(
  sql: Sql,
  space: number,
  vector: Float32Array,
  scope: Scope,
  count: number,
): Promise<PassageHit[]> {
  const parameters = new Parameters();
  const conditions = [inProjects('project_id', scope, parameters), `space = ${parameters.add(space)}`];
  if (!scope.asOf) conditions.push('live');
  if (isFiltered(scope))
    conditions.push(`doc IN (SELECT v.doc FROM memory.versions v WHERE ${versionInScope(scope, parameters)})`);
  // unchecked-sql: It has a condition for each filter of the search.
  return sql.query(
    `SELECT doc, chunk, -(embedding <#> ${parameters.add(vectorParameter(vector))}::vector) AS cosine FROM memory.vectors
     WHERE ${conditions.join(' AND ')} ORDER BY cosine DESC, doc DESC LIMIT ${parameters.add(count)}`,
    parameters.values,
  );
}

/** Uses equality where there is one project, since that lets Postgres walk an index in order. */
function inProjects(column: string, { projectIds }: Scope, parameters: Parameters): string {
  return projectIds.length === 1
    ? `${column} = ${parameters.add(projectIds[0])}`
    : `${column} = ANY (${parameters.add(projectIds)})`;
}

/** Returns the scope as a condition on the versions table, whose alias must be `v`. */
function versionInScope(scope: Scope, parameters: Parameters): string {
  const asOf = scope.asOf && parameters.add(scope.asOf);
  const conditions = [
    inProjects('v.project_id', scope, parameters),
    scope.withRetired ? `v.status IN ('active', 'superseded')` : `v.status = 'active'`,
    asOf ? `${KNOWN_SINCE} <= ${asOf} AND (v.replaced_at IS NULL OR v.replaced_at > ${asOf})` : 'v.replaced_at IS NULL',
  ];
  if (scope.tags?.length) conditions.push(`v.tags @> ${parameters.add(cleanTags(scope.tags))}`);
  if (scope.type) conditions.push(`v.type = ${parameters.add(scope.type)}`);
  if (scope.since) conditions.push(`v.occurred_at >= ${parameters.add(scope.since)}`);
  if (scope.until) conditions.push(`v.occurred_at <= ${parameters.add(scope.until)}`);
  return conditions.join(' AND ');
}
