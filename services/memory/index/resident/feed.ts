import { opaque, type Sql } from '#platform/database/database';
import type { Candidate } from '../search-index.ts';

// Versions and vectors are written under their project's lock, so within a project they commit in the order of their keys.
// Reading on from the last key therefore misses none, and no replica needs to tell another of a change.

export const PAGE = 500;
/** `halfvec_send` puts a header of this size before a vector's values. */
const HEADER_BYTES = 4;
/** A passage's key, doc and chunk come as three 64-bit floats, since the driver is slow to parse arrays. */
const PLACE_BYTES = 24;

/** A head holds the last doc and the last vector key that a project has. */
export interface Head {
  projectId: number;
  /** The epoch changes whenever rows may have vanished: after a purge, a failover or a restore of Postgres. */
  epoch: string;
  lastDoc: number;
  lastVectorKey: number;
}

export interface FeedVersion extends Candidate {
  /** This is the start of the version's text. */
  opening: string;
  type: string;
  active: boolean;
  /** The version counts in searches of the past from `knownAt` until `replacedAt`. See `memory.known_since`. */
  knownAt: number;
  replacedAt: number | null;
  /** These three are its postings. They are null if it is not indexed, as with a deleted version. */
  terms: string[] | null;
  frequencies: number[] | null;
  indexedLength: number | null;
  /** These three describe the version that this one replaced: its doc, the time of replacement and its terms. */
  oldDoc: number | null;
  oldUntil: number | null;
  oldTerms: string[] | null;
}

export interface FeedVector {
  key: number;
  doc: number;
  chunk: number;
  vector: Float32Array;
}

/** Returns the heads of those projects that exist. */
export function readHeads(sql: Sql, projectIds: number[], space: number): Promise<Head[]> {
  return sql.query(
    `SELECT id AS "projectId", concat_ws(' ', purged_at, pg_postmaster_start_time(), p.tableoid) AS epoch,
       last_doc AS "lastDoc", last_vector_key AS "lastVectorKey"
     FROM memory.projects p, memory.feed_head(p.id, $2) WHERE id = ANY (${opaque('$1::integer[]')})`,
    [projectIds, space],
  );
}

/**
 * Reads a page of vectors at half precision, which halves the transfer and is still finer than the 8 bits that are
 * kept.
 */
export async function readVectors(sql: Sql, projectId: number, space: number, afterKey: number): Promise<FeedVector[]> {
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

/**
 * Node 20 cannot read 16-bit floats, so this table holds each one's value. It has a sign, five bits of exponent and ten
 * of fraction.
 */
const HALF_FLOATS = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
});
