import { Any, type FindOperator } from 'typeorm';
import type { Repositories, Sql } from '#platform/database/database';
import { isIndexed, ownSummary, type StoredVersion, type Version } from '../memories/version.ts';
import { termsOf } from '../text/analyse.ts';
import { dateTerms } from '../text/dates.ts';
import { IndexJob, PassageVector, Posting } from './entities.ts';

type Counted = Pick<StoredVersion, 'length' | 'threadKey'>;
type Searchable = Counted & Pick<Version, 'status'> & { doc: number; terms: string[]; live: boolean };

export function indexedTerms(version: Version): string[] {
  const labels = [
    ownSummary(version),
    version.speaker,
    ...version.tags,
    ...version.sources.flatMap(({ path, edited = [] }) => [path, ...edited]),
  ];
  const date = version.occurredGiven ? dateTerms(version.occurredAt) : [];
  return [...termsOf(version.text), ...termsOf(labels.filter(Boolean).join('\n')), ...date];
}

/** Writes the keyword index along with the memories, so that they are found at once, and queues the slower work. */
export async function indexVersions(sql: Sql, projectId: number, versions: Searchable[], bulk: boolean): Promise<void> {
  if (versions.length === 0) return;
  const documents = versions.map(({ doc, terms, length, threadKey, live }) => {
    const frequencies = new Map<string, number>();
    for (const term of terms) frequencies.set(term, (frequencies.get(term) ?? 0) + 1);
    return { doc, length, threadKey, live, terms: [...frequencies.keys()], frequencies: [...frequencies.values()] };
  });
  await sql.query(
    `WITH document AS (
       SELECT * FROM json_to_recordset($2) AS (doc bigint, length integer, "threadKey" integer, live boolean, terms text[], frequencies integer[])
     ), queued AS (
       INSERT INTO memory.jobs (doc, kind, project_id, bulk)
       SELECT doc, kind, $1, $3 FROM document, unnest(ARRAY['embed', 'pair']) AS kind WHERE kind = 'embed' OR (live AND NOT $3)
     )
     INSERT INTO memory.postings (doc, project_id, frequency, length, thread_key, live, term)
     SELECT doc, $1, frequency, length, "threadKey", live, term FROM document, unnest(terms, frequencies) AS posting (term, frequency)`,
    [projectId, JSON.stringify(documents), bulk],
  );
  await adjustTotals(
    sql,
    projectId,
    versions.filter(({ live, status }) => live && status === 'active'),
    1,
  );
}

/** Removes a replaced version from searches of the present. It stays indexed for searches with `asOf`. */
export async function retireVersion(sql: Sql, version: StoredVersion): Promise<void> {
  if (!isIndexed(version)) return;
  await sql.query(
    `WITH keywords AS (UPDATE memory.postings SET live = false WHERE doc = $1)
     UPDATE memory.vectors SET live = false WHERE doc = $1`,
    [version.doc],
  );
  if (version.status === 'active') await adjustTotals(sql, version.projectId, [version], -1);
}

/** Erases every version of these memories, and all that was derived from them. */
export async function eraseVersions(sql: Repositories, projectId: number, memoryIds: string[]): Promise<void> {
  const erased = await sql.query<Counted & { doc: number; live: boolean }>(
    `DELETE FROM memory.versions WHERE project_id = $1 AND id = ANY ($2)
     RETURNING doc, length, thread_key AS "threadKey", replaced_at IS NULL AND status = 'active' AS live`,
    [projectId, memoryIds],
  );
  const docs = erased.map(({ doc }) => doc);
  await eraseIndexRows(sql, { doc: Any(docs) });
  await adjustTotals(
    sql,
    projectId,
    erased.filter((version) => version.live),
    -1,
  );
  await sql.query(
    'DELETE FROM memory.threads WHERE key = ANY ($1) AND NOT EXISTS (SELECT FROM memory.versions WHERE thread_key = key)',
    [erased.flatMap(({ threadKey }) => threadKey ?? [])],
  );
}

export async function eraseProjectIndex(sql: Repositories, projectId: number): Promise<void> {
  await eraseIndexRows(sql, { projectId });
}

/** These tables have no foreign keys, so deleting a version or a project does not cascade to them. */
async function eraseIndexRows(
  sql: Repositories,
  where: { doc: FindOperator<number> } | { projectId: number },
): Promise<void> {
  await sql.repository(Posting).delete(where);
  await sql.repository(PassageVector).delete(where);
  await sql.repository(IndexJob).delete(where);
}

async function adjustTotals(sql: Sql, projectId: number, versions: Counted[], sign: 1 | -1): Promise<void> {
  if (versions.length === 0) return;
  await sql.query(
    `WITH change AS (SELECT * FROM unnest($3::integer[], $4::integer[]) AS change (thread_key, length)),
     threads AS (
       UPDATE memory.threads SET length = threads.length + total.length
       FROM (SELECT thread_key, sum(length) AS length FROM change GROUP BY 1) AS total WHERE key = total.thread_key
     )
     UPDATE memory.projects SET active_count = active_count + $2, total_length = total_length + (SELECT sum(length) FROM change) WHERE id = $1`,
    [
      projectId,
      sign * versions.length,
      versions.map(({ threadKey }) => threadKey),
      versions.map(({ length }) => sign * length),
    ],
  );
}
