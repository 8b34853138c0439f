import { Memory, ProblemError, USER_MODEL } from '#contracts';
import { isoTime, opaque, type Parameters, type Sql } from '#platform/database/database';
import { tellsTime } from '../text/dates.ts';
import { isQuestion } from '../text/passages.ts';
import { contentHash, type StoredVersion } from './version.ts';

/** A stored version with what its readers see beside it. */
export type VersionRow = StoredVersion & Pick<Memory, 'project' | 'relations'> & { isNote?: boolean };
export type NewRow = Omit<StoredVersion, 'doc'> & { replacedAt: string | null; novelty: number | null };

/** Each field's SQL type. Its column has the same name in snake case. */
const FIELDS = {
  projectId: 'integer',
  id: 'text',
  version: 'integer',
  sequence: 'bigint',
  status: 'text',
  text: 'text',
  summary: 'text',
  keywords: 'text[]',
  type: 'text',
  tags: 'text[]',
  importance: 'smallint',
  confidence: 'float8',
  sources: 'jsonb',
  occurredAt: 'timestamptz',
  occurredGiven: 'boolean',
  thread: 'text',
  threadKey: 'integer',
  threadPosition: 'integer',
  speaker: 'text',
  externalId: 'text',
  staleReason: 'text',
  length: 'integer',
  author: 'jsonb',
  change: 'text',
  changedBy: 'jsonb',
  createdAt: 'timestamptz',
  wordedAt: 'timestamptz',
  updatedAt: 'timestamptz',
  deletedAt: 'timestamptz',
} satisfies Record<Exclude<keyof StoredVersion, 'doc'>, string>;

const WRITTEN = Object.entries({
  ...FIELDS,
  contentHash: 'text',
  novelty: 'integer',
  asks: 'boolean',
  tellsTime: 'boolean',
  replacedAt: 'timestamptz',
});
const columnOf = (field: string): string => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const SELECT = `
  SELECT v.doc,
    ${Object.entries(FIELDS)
      .map(
        ([field, type]) =>
          `${type === 'timestamptz' ? isoTime(`v.${columnOf(field)}`) : `v.${columnOf(field)}`} AS "${field}"`,
      )
      .join(', ')},
    coalesce((SELECT slug FROM memory.projects WHERE id = (SELECT coalesce(parent_id, id) FROM memory.projects WHERE id = v.project_id)), '${USER_MODEL}') AS project,
    (SELECT parent_id IS NOT NULL FROM memory.projects WHERE id = v.project_id) AS "isNote",
    (SELECT coalesce(jsonb_agg(jsonb_build_object('type', r.type, 'fromId', r.from_id, 'toId', r.to_id, 'createdAt', ${isoTime('r.created_at')})
        ORDER BY r.created_at, r.from_id, r.to_id, r.type), '[]')
     FROM (SELECT * FROM memory.relations WHERE project_id = v.project_id AND from_id = v.id
           UNION ALL SELECT * FROM memory.relations WHERE project_id = v.project_id AND to_id = v.id) r
     WHERE v.replaced_at IS NULL OR r.created_at < v.replaced_at) AS relations
  FROM memory.versions v`;

/** `clauses` is what follows WHERE, and calls the table `v`. */
export function selectVersions(sql: Sql, clauses: string, values: unknown[]): Promise<VersionRow[]> {
  return sql.query<VersionRow>(`${SELECT} WHERE ${clauses}`, values);
}

/** In the order of the docs. One that has been purged is left out. */
export async function versionsByDoc(sql: Sql, docs: number[]): Promise<VersionRow[]> {
  if (docs.length === 0) return [];
  const rows = new Map(
    (await selectVersions(sql, `v.doc = ANY (${opaque('$1::bigint[]')})`, [docs])).map((row) => [row.doc, row]),
  );
  return docs.flatMap((doc) => rows.get(doc) ?? []);
}

export function currentVersions(sql: Sql, projectId: number, ids: string[]): Promise<VersionRow[]> {
  return selectVersions(sql, 'v.project_id = $1 AND v.id = ANY ($2) AND v.replaced_at IS NULL', [projectId, ids]);
}

/** Current versions of any status, the active ones first. */
export function versionsByExternalId(sql: Sql, projectId: number, externalIds: string[]): Promise<VersionRow[]> {
  return selectVersions(
    sql,
    `v.doc = ANY (ARRAY(SELECT doc FROM memory.versions WHERE replaced_at IS NULL AND external_id = ANY ($2)))
     AND v.project_id + 0 = $1 ORDER BY v.status <> 'active'`,
    [projectId, externalIds],
  );
}

export async function insertVersions(sql: Sql, rows: NewRow[]): Promise<(NewRow & StoredVersion)[]> {
  const inserted = await sql.query<{ doc: number; id: string; version: number }>(
    `INSERT INTO memory.versions (${WRITTEN.map(([field]) => columnOf(field)).join(', ')})
     SELECT * FROM json_to_recordset($1) AS (${WRITTEN.map(([field, type]) => `"${field}" ${type}`).join(', ')})
     RETURNING doc, id, version`,
    [
      JSON.stringify(
        rows.map((row) => ({
          ...row,
          contentHash: contentHash(row),
          asks: isQuestion(row.text),
          tellsTime: tellsTime(row.text),
        })),
      ),
    ],
  );
  const docs = new Map(inserted.map(({ doc, id, version }) => [`${version} ${id}`, doc]));
  return rows.map((row) => ({ ...row, doc: docs.get(`${row.version} ${row.id}`)! }));
}

/** Picks each memory's version at that time, or its current one. */
export function knownAt(asOf: string | undefined, parameters: Parameters): string {
  if (!asOf) return 'v.replaced_at IS NULL';
  const time = parameters.add(asOf);
  // An import may bring only the last state of an old memory; that is then the best that is known of its past.
  return `(v.updated_at <= ${time} OR (v.version = 1 AND v.created_at <= ${time})) AND (v.replaced_at IS NULL OR v.replaced_at > ${time})`;
}

const MEMORY_FIELDS = Object.keys(Memory.omit({ private: true }).shape) as Exclude<keyof Memory, 'private'>[];

/** Without what only the store needs. */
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
