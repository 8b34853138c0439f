import { opaque, type Sql } from '#platform/database/database';
import type { Candidate } from '../search-index.ts';

// Versions and vectors are written under their project's lock, so within a project they commit in the order of their keys.
// Reading on from the last key therefore misses none, and no replica needs to tell another of a change.

export const PAGE = 500;
/** What `halfvec_send` puts before a vector's values. */
const HEADER_BYTES = 4;
/** A passage's key, doc and chunk come as three 64-bit floats, since the driver is slow to parse arrays. */
const PLACE_BYTES = 24;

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
  /** The span in which it was the best that was known, as `memory.known_since` has it. */
  knownAt: number;
  replacedAt: number | null;
  /** Its postings. All three are null if it is not indexed, as a deleted version is not. */
  terms: string[] | null;
  frequencies: number[] | null;
  indexedLength: number | null;
  /** The version that this one replaced, the time at which it did, and that version's terms. */
  oldDoc: number | null;
  oldUntil: number | null;
  oldTerms: string[] | null;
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

/** At half precision, which is half as much to send and still finer than what is kept of them. */
export async function readVectors(sql: Sql, projectId: number, space: number, afterKey: number): Promise<FedVector[]> {
  const [page] = await sql.query<{ places: Buffer; vectors: Buffer }>(
    `SELECT string_agg(float8send(key) || float8send(doc) || float8send(chunk), '') AS places,
       string_agg(halfvec_send(embedding::halfvec), '') AS vectors
     FROM (SELECT * FROM memory.vectors WHERE project_id = $1 AND space = $2 AND key > $3 ORDER BY key LIMIT ${PAGE}) AS page
     HAVING count(*) > 0`,
    [projectId, space, afterKey],
  );
  if (!page) return [];
  const view = new DataView(page.vectors.buffer, page.vectors.byteOffset, page.vectors.length);
  const dimensions = view.getUint16(0);
  const count = page.places.length / PLACE_BYTES;
  const values = new Float32Array(count * dimensions);
  return Array.from({ length: count }, (_, row) => {
    const vector = values.subarray(row * dimensions, (row + 1) * dimensions);
    const start = row * (HEADER_BYTES + 2 * dimensions) + HEADER_BYTES;
    for (let index = 0; index < dimensions; index++) vector[index] = HALF_FLOATS[view.getUint16(start + 2 * index)]!;
    const field = (index: number): number => page.places.readDoubleBE(row * PLACE_BYTES + 8 * index);
    return { key: field(0), doc: field(1), chunk: field(2), vector };
  });
}

/** The value of each 16-bit float, which Node 20 cannot read: a sign, five bits of exponent and ten of fraction. */
const HALF_FLOATS = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
});
