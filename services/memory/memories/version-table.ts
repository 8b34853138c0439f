import type { FindManyOptions } from 'typeorm';
import { Actor, FACT_TAG, Memory, ProblemError, USER_MODEL } from '#contracts';
import { isoTime, opaque, type Repositories, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import type { Unparsed } from '../unparsed.ts';
import { VersionRecord } from './entities.ts';
import { contentHash, type StoredVersion, type Version } from './version.ts';

// Every statement that reads whole versions is in this file. Elsewhere, use `findVersions`, or find docs and pass them to
// `versionsByDoc`. A query of its own here saves a search, a hook or a bulk write that second statement.

/** A row is a stored version together with its project's name and its relations. */
export type VersionRow = StoredVersion & Pick<Memory, 'project' | 'relations'> & { isNote?: boolean };

/** A user model has no slug, so its `project` is null. */
type Selected = Unparsed<Omit<VersionRow, 'project'>, 'sources' | 'author' | 'changedBy' | 'relations'> & {
  project: string | null;
};

const SELECT = `
  SELECT v.doc, v.project_id AS "projectId", v.id, v.version, v.sequence, v.status, v.text, v.summary, v.keywords, v.type, v.tags,
    v.importance, v.confidence, v.sources, v.occurred_given AS "occurredGiven", v.thread, v.thread_key AS "threadKey",
    v.thread_position AS "threadPosition", v.speaker, v.external_id AS "externalId", v.stale_reason AS "staleReason", v.length,
    v.author, v.change, v.changed_by AS "changedBy", ${isoTime('v.occurred_at')} AS "occurredAt",
    ${isoTime('v.created_at')} AS "createdAt", ${isoTime('v.worded_at')} AS "wordedAt",
    ${isoTime('v.updated_at')} AS "updatedAt", ${isoTime('v.deleted_at')} AS "deletedAt",
    (SELECT slug FROM memory.projects WHERE id = (SELECT coalesce(parent_id, id) FROM memory.projects WHERE id = v.project_id)) AS project,
    (SELECT parent_id IS NOT NULL FROM memory.projects WHERE id = v.project_id) AS "isNote",
    (SELECT coalesce(jsonb_agg(jsonb_build_object('type', r.type, 'fromId', r.from_id, 'toId', r.to_id, 'createdAt', ${isoTime('r.created_at')})
        ORDER BY r.created_at, r.from_id, r.to_id, r.type), '[]')
     FROM (SELECT * FROM memory.relations WHERE project_id = v.project_id AND from_id = v.id
           UNION ALL SELECT * FROM memory.relations WHERE project_id = v.project_id AND to_id = v.id) r
     WHERE v.replaced_at IS NULL OR r.created_at < v.replaced_at) AS relations
  FROM memory.versions v`;

async function parsed(rows: Promise<Selected[]>): Promise<VersionRow[]> {
  return (await rows).map((row) =>
    Object.assign(row, {
      project: row.project ?? USER_MODEL,
      sources: parseStored(Memory.shape.sources, row.sources, 'VersionRecord.sources'),
      author: parseStored(Actor, row.author, 'VersionRecord.author'),
      changedBy: parseStored(Actor, row.changedBy, 'VersionRecord.changedBy'),
      relations: parseStored(Memory.shape.relations, row.relations, 'relations'),
    }),
  );
}

/** Returns the versions in the order of the docs, and leaves out one that has been purged. */
export async function versionsByDoc(sql: Sql, docs: number[]): Promise<VersionRow[]> {
  if (docs.length === 0) return [];
  const rows = await parsed(sql.query(`${SELECT} WHERE v.doc = ANY (${opaque('$1::bigint[]')})`, [docs]));
  const byDoc = new Map(rows.map((row) => [row.doc, row]));
  return docs.flatMap((doc) => byDoc.get(doc) ?? []);
}

/** Finds versions through the repository, and then loads them with their relations. */
export async function findVersions(
  sql: Repositories,
  options: Pick<FindManyOptions<VersionRecord>, 'where' | 'order' | 'take'>,
): Promise<VersionRow[]> {
  const found = await sql.repository(VersionRecord).find({ ...options, select: { doc: true } });
  return versionsByDoc(
    sql,
    found.map(({ doc }) => doc),
  );
}

export function currentVersions(sql: Sql, projectId: number, ids: string[]): Promise<VersionRow[]> {
  return parsed(
    sql.query(`${SELECT} WHERE v.project_id = $1 AND v.id = ANY ($2) AND v.replaced_at IS NULL`, [projectId, ids]),
  );
}

/** Returns each memory's version at that time, or its current one if no time is given. */
export function versionsKnownAt(sql: Sql, projectIds: number[], ids: string[], asOf?: string): Promise<VersionRow[]> {
  const knownThen = `memory.known_since(v.version, v.created_at, v.updated_at) <= $3 AND (v.replaced_at IS NULL OR v.replaced_at > $3)`;
  return parsed(
    sql.query(
      `${SELECT} WHERE v.project_id = ANY ($1) AND v.id = ANY ($2) AND ${asOf ? knownThen : 'v.replaced_at IS NULL'}`,
      asOf ? [projectIds, ids, asOf] : [projectIds, ids],
    ),
  );
}

/** Returns every version of these memories, the earliest first. */
export function allVersionsOf(sql: Sql, projectId: number, ids: string[]): Promise<VersionRow[]> {
  return parsed(
    sql.query(`${SELECT} WHERE v.project_id = $1 AND v.id = ANY ($2) ORDER BY v.version`, [projectId, ids]),
  );
}

/** Returns current versions of any status, the active ones first. */
export function versionsByExternalId(sql: Sql, projectId: number, externalIds: string[]): Promise<VersionRow[]> {
  return parsed(
    sql.query(
      `${SELECT} WHERE v.doc = ANY (ARRAY(SELECT doc FROM memory.versions WHERE replaced_at IS NULL AND external_id = ANY ($2)))
       AND v.project_id + 0 = $1 ORDER BY v.status <> 'active'`,
      [projectId, externalIds],
    ),
  );
}

/** Returns current versions, of any status, with the same externalId or content as one of these. */
export function versionsLike(sql: Sql, projectId: number, versions: Version[]): Promise<VersionRow[]> {
  return parsed(
    sql.query(
      `${SELECT} WHERE v.doc = ANY (ARRAY(
         SELECT doc FROM memory.versions WHERE project_id = $1 AND replaced_at IS NULL AND content_hash = ANY ($2)
         UNION SELECT doc FROM memory.versions WHERE replaced_at IS NULL AND external_id = ANY ($3))) AND v.project_id = $1`,
      [
        projectId,
        versions.filter((version) => !version.externalId).map(contentHash),
        versions.flatMap((version) => version.externalId ?? []),
      ],
    ),
  );
}

/** Returns the active sections of a document whose externalId starts with the prefix, in the document's order. */
export function sectionsUnder(
  sql: Sql,
  projectId: number,
  { thread, prefix, limit }: { thread: string | null; prefix: string; limit: number },
): Promise<VersionRow[]> {
  return parsed(
    sql.query(
      `${SELECT} WHERE v.project_id = $1 AND v.replaced_at IS NULL AND v.status = 'active' AND v.thread = $2 AND starts_with(v.external_id, $3)
       ORDER BY (v.sources->0->>'startLine')::integer LIMIT $4`,
      [projectId, thread, prefix, limit],
    ),
  );
}

/** Returns the latest session note whose session edited files on this branch, if there is one. */
export function lastWorkOn(sql: Sql, projectIds: number[], branch: string): Promise<VersionRow[]> {
  return parsed(
    sql.query(
      `${SELECT} WHERE v.doc = (SELECT doc FROM memory.versions WHERE project_id = ANY ($1) AND replaced_at IS NULL AND status = 'active'
         AND sources @? '$[*].session' AND sources->0->>'branch' = $2 AND sources->0->'edited' <> '[]' ORDER BY occurred_at DESC LIMIT 1)`,
      [projectIds, branch],
    ),
  );
}

/**
 * Selects memories that stand on their own and are not in doubt. A memory about some code is told when that code is read, so
 * it is left out unless `$2` admits those with the tag `$3`. The limit is no parameter, which lets Postgres keep one plan.
 */
const standalone = (condition: string, limit: number): string =>
  `${SELECT} WHERE v.doc = ANY (ARRAY(SELECT doc FROM memory.versions WHERE project_id = $1 AND ${condition}
     AND replaced_at IS NULL AND status = 'active' AND thread IS NULL AND stale_reason IS NULL AND NOT sources @? '$[*].session'
     AND (NOT sources @? '$[*].path' OR ($2 AND $3 = ANY (tags)))
     ORDER BY importance DESC, occurred_at DESC LIMIT ${limit})) ORDER BY v.importance DESC, v.occurred_at DESC`;

/**
 * These are the queries for the sections of a briefing. Commands and rules include the facts about the whole
 * repository.
 */
export const BRIEFING_SECTIONS = {
  important: (sql, projectId) => parsed(sql.query(standalone('importance > 3', 5), [projectId, false, FACT_TAG])),
  recent: (sql, projectId) =>
    parsed(
      sql.query(standalone(`importance = 3 AND occurred_at > now() - interval '14 days'`, 3), [
        projectId,
        false,
        FACT_TAG,
      ]),
    ),
  personal: (sql, projectId) => parsed(sql.query(standalone('importance >= 3', 3), [projectId, false, FACT_TAG])),
  commands: (sql, projectId) =>
    parsed(sql.query(standalone(`importance >= 3 AND type = 'command'`, 3), [projectId, true, FACT_TAG])),
  rules: (sql, projectId) =>
    parsed(sql.query(standalone(`importance >= 3 AND type = 'convention'`, 6), [projectId, true, FACT_TAG])),
} satisfies Record<string, (sql: Sql, projectId: number) => Promise<VersionRow[]>>;

const MEMORY_FIELDS = Object.keys(Memory.omit({ private: true }).shape) as Exclude<keyof Memory, 'private'>[];

/** Returns the version as the API shows it, without the fields that only the store needs. */
export function toMemory(row: VersionRow, asOf?: string): Memory {
  const memory: Record<string, unknown> = {};
  for (const field of MEMORY_FIELDS) memory[field] = row[field];
  if (asOf) memory.relations = row.relations.filter((relation) => relation.createdAt <= asOf);
  if (row.isNote) memory.private = true;
  return memory as Memory;
}

export function noSuchMemory(id: string, project: string): ProblemError {
  return new ProblemError(
    'not_found',
    `There is no memory ${id} in project ${project}. Search for it, or check the project.`,
  );
}
