import { Any } from 'typeorm';
import { Parameters, type Repositories, type Sql } from '#platform/database/database';
import { PassageVector } from './entities.ts';

/** Holds the vectors of a version's passages, in order. */
export interface Embedded {
  doc: number;
  vectors: Float32Array[];
}

/**
 * Returns a vector in pgvector's binary form. Formatting and parsing the text form would take a third of a bulk load's
 * time.
 */
export function vectorParameter(vector: Float32Array): Buffer {
  const bytes = Buffer.alloc(4 + 4 * vector.length);
  bytes.writeUInt16BE(vector.length);
  for (let index = 0; index < vector.length; index++) bytes.writeFloatBE(vector[index]!, 4 + 4 * index);
  return bytes;
}

/** The caller holds the project's lock, so a version that was replaced or purged meanwhile is seen as such. */
export async function replaceVectors(sql: Repositories, space: number, embedded: Embedded[]): Promise<void> {
  const chunks = embedded.flatMap(({ doc, vectors }) =>
    vectors.map((vector, chunk) => ({ doc, chunk, vector: vectorParameter(vector) })),
  );
  await sql.repository(PassageVector).delete({ doc: Any(embedded.map(({ doc }) => doc)), space });
  const parameters = new Parameters();
  // unchecked-sql: Each vector is a binary parameter of its own, so their number varies.
  await sql.query(
    `INSERT INTO memory.vectors (doc, chunk, project_id, space, live, embedding)
     SELECT doc, chunk, project_id, ${parameters.add(space)}, replaced_at IS NULL, vector
     FROM unnest(${parameters.add(chunks.map(({ doc }) => doc))}::bigint[], ${parameters.add(chunks.map(({ chunk }) => chunk))}::integer[],
       ARRAY[${chunks.map(({ vector }) => parameters.add(vector)).join(', ')}]::vector[]) AS chunk (doc, chunk, vector)
       JOIN memory.versions USING (doc)`,
    parameters.values,
  );
}

/** Returns the cosine between the first passages of each pair of docs, or 0 if one is not embedded. */
export async function cosinesBetween(sql: Sql, space: number, pairs: [number, number][]): Promise<number[]> {
  const opening = (doc: string): string =>
    `(SELECT embedding FROM memory.vectors WHERE doc = ${doc} AND chunk = 0 AND space = $3)`;
  const rows = await sql.query<{ cosine: number | null }>(
    `SELECT -(${opening('a')} <#> ${opening('b')}) AS cosine
     FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS pair (a, b, place) ORDER BY place`,
    [pairs.map(([a]) => a), pairs.map(([, b]) => b), space],
  );
  return rows.map(({ cosine }) => cosine ?? 0);
}
