import { opaque, type Sql } from '#platform/database/database';
import { COMPARED_CHARACTERS } from '../../text/compared-words.ts';
import { CANDIDATE_COLUMNS, milliseconds } from '../candidate-columns.ts';
import type { Candidate } from '../search-index.ts';

// Versions and vectors are written under their project's lock, so within a project they commit in the order of their keys.
// Reading on from the last key therefore misses none, and no replica needs to tell another of a change.

export const PAGE = 500;
/** What `halfvec_send` puts before a vector's values. */
const HEADER_BYTES = 4;

/** How far a project has got. */
export interface Head {
  projectId: number;
  /** Changes when rows may have gone without trace: by a purge, or by a failover or a restore of Postgres. */
  epoch: string;
  lastDoc: number;
  lastVectorKey: number;
}

export interface FedVersion extends Candidate {
  /** The start of its text. */
  opening: string;
  type: string;
  active: boolean;
  /** The span in which it was the best that was known, as `knownAt` has it. */
  knownAt: number;
  replacedAt: number | null;
  /** Null if it is not indexed, as a deleted version is not. */
  postings: [terms: string[], frequencies: number[], length: number] | null;
  /** The version that this one replaced. */
  previous: { doc: number; replacedAt: number; terms: string[] } | null;
}

export interface FedVector {
  key: number;
  doc: number;
  chunk: number;
  vector: Float32Array;
}

/** Of those of the projects that exist. */
export function readHeads(sql: Sql, projectIds: number[], space: number): Promise<Head[]> {
  return sql.query(
    `SELECT id AS "projectId", concat_ws(' ', purged_at, pg_postmaster_start_time(), p.tableoid) AS epoch,
       last_doc AS "lastDoc", last_vector_key AS "lastVectorKey"
     FROM memory.projects p, memory.feed_head(p.id, $2) WHERE id = ANY (${opaque('$1::integer[]')})`,
    [projectIds, space],
  );
}

/** Comparing `(project_id, doc)` as a row keeps Postgres from walking the primary key through other projects. */
export function readVersions(sql: Sql, projectId: number, afterDoc: number): Promise<FedVersion[]> {
  return sql.query(
    `SELECT ${CANDIDATE_COLUMNS}, left(v.text, ${COMPARED_CHARACTERS}) AS opening,
       v.type, v.status = 'active' AS active, ${milliseconds('v.replaced_at')} AS "replacedAt",
       ${milliseconds('CASE WHEN v.version = 1 THEN least(v.created_at, v.updated_at) ELSE v.updated_at END')} AS "knownAt",
       (SELECT json_build_array(array_agg(term), array_agg(frequency), max(length)) FROM memory.postings
        WHERE doc = v.doc HAVING count(*) > 0) AS postings,
       CASE WHEN v.version > 1 THEN (
         SELECT json_build_object('doc', old.doc, 'replacedAt', ${milliseconds('old.replaced_at')},
           'terms', ARRAY(SELECT term FROM memory.postings WHERE doc = old.doc))
         FROM memory.versions old WHERE project_id = v.project_id AND id = v.id AND version < v.version ORDER BY version DESC LIMIT 1
       ) END AS previous
     FROM (SELECT * FROM memory.versions WHERE (project_id, doc) > ($1, $2) AND project_id <= $1 ORDER BY project_id, doc LIMIT ${PAGE}) AS v`,
    [projectId, afterDoc],
  );
}

/** At half precision, which is half as much to send and still finer than what is kept of them. */
export async function readVectors(sql: Sql, projectId: number, space: number, afterKey: number): Promise<FedVector[]> {
  const [page] = await sql.query<{ rows: [key: number, doc: number, chunk: number][]; vectors: Buffer }>(
    `SELECT json_agg(json_build_array(key, doc, chunk)) AS rows, string_agg(halfvec_send(embedding::halfvec), '') AS vectors
     FROM (SELECT * FROM memory.vectors WHERE project_id = $1 AND space = $2 AND key > $3 ORDER BY key LIMIT ${PAGE}) AS page
     HAVING count(*) > 0`,
    [projectId, space, afterKey],
  );
  if (!page) return [];
  const view = new DataView(page.vectors.buffer, page.vectors.byteOffset, page.vectors.length);
  const dimensions = view.getUint16(0);
  const values = new Float32Array(page.rows.length * dimensions);
  return page.rows.map(([key, doc, chunk], row) => {
    const vector = values.subarray(row * dimensions, (row + 1) * dimensions);
    const start = row * (HEADER_BYTES + 2 * dimensions) + HEADER_BYTES;
    for (let index = 0; index < dimensions; index++) vector[index] = HALF_FLOATS[view.getUint16(start + 2 * index)]!;
    return { key, doc, chunk, vector };
  });
}

/** The value of each 16-bit float, which Node 20 cannot read: a sign, five bits of exponent and ten of fraction. */
const HALF_FLOATS = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
});
