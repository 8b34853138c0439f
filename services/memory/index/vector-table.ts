import type { Sql } from '#platform/database/database';

/** pgvector reads this; six digits are more than a model's own precision. */
export const vectorLiteral = (vector: Float32Array): string =>
  `[${Array.from(vector, (value) => Math.round(value * 1e6) / 1e6).join(',')}]`;

/** The caller holds the project's lock, so a version that was replaced or purged meanwhile is seen as such. */
export async function replaceVectors(
  sql: Sql,
  space: number,
  embedded: { doc: number; vectors: Float32Array[] }[],
): Promise<void> {
  const chunks = embedded.flatMap(({ doc, vectors }) =>
    vectors.map((vector, chunk) => ({ doc, chunk, vector: vectorLiteral(vector) })),
  );
  await sql.query('DELETE FROM memory.vectors WHERE doc = ANY ($1) AND space = $2', [
    embedded.map(({ doc }) => doc),
    space,
  ]);
  await sql.query(
    `INSERT INTO memory.vectors (doc, chunk, project_id, space, live, embedding)
     SELECT doc, chunk, project_id, $1, replaced_at IS NULL, vector::vector
     FROM unnest($2::bigint[], $3::integer[], $4::text[]) AS chunk (doc, chunk, vector) JOIN memory.versions USING (doc)`,
    [space, chunks.map(({ doc }) => doc), chunks.map(({ chunk }) => chunk), chunks.map(({ vector }) => vector)],
  );
}

/** For each pair of docs, by their first passages; 0 if one is not embedded. */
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
