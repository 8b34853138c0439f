import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Database, onlyRow, Parameters, type Sql } from '#platform/database/database';
import { Embedder } from '../embedding/embedder.ts';
import { docPassesFilters, indexRowsOf, isFiltered, type Scope } from './scope.ts';
import { Sketches } from './sketches.ts';

/** A long memory has many chunks near the same query; reading this many for each result leaves room for others. */
const CHUNKS_PER_RESULT = 4;
const LEAST_CHUNKS = 100;
/** If fewer of a shortlist's rows are still live, the sketch is made anew. */
const LEAST_LIVE_SHARE = 0.7;

/** A text says what it is about at its start, and the best of many later passages is partly luck. */
const LATER_PASSAGE_DISCOUNT = 0.05;

export interface VectorHit {
  doc: number;
  /** The number of the memory's best passage. */
  chunk: number;
  cosine: number;
  /** What it ranks by: the cosine, less a little if that passage is not the first. */
  closeness: number;
}

/** pgvector reads this; six digits are more than a model's own precision. */
const literal = (vector: Float32Array): string =>
  `[${Array.from(vector, (value) => Math.round(value * 1e6) / 1e6).join(',')}]`;

/** Unit vectors of each version's passages. Only those of the current model's space are ever compared. */
@Injectable()
export class VectorIndex implements OnModuleInit {
  private space = 0;

  constructor(
    private readonly database: Database,
    private readonly embedder: Embedder,
    private readonly sketches: Sketches,
  ) {}

  /** Queues whatever this model has not embedded, which after a change of model is everything. */
  async onModuleInit(): Promise<void> {
    if (this.embedder.status().state === 'off') return;
    const rows = await this.database.query<{ key: number }>(
      'INSERT INTO memory.spaces (model) VALUES ($1) ON CONFLICT (model) DO UPDATE SET model = excluded.model RETURNING key',
      [this.embedder.space],
    );
    this.space = onlyRow(rows).key;
    await this.database.query(
      `INSERT INTO memory.jobs (doc, kind, project_id, bulk)
       SELECT doc, 'embed', project_id, true FROM memory.versions v
       WHERE status = 'active' AND NOT EXISTS (SELECT FROM memory.vectors WHERE doc = v.doc AND chunk = 0 AND space = $1)
       ON CONFLICT DO NOTHING`,
      [this.space],
    );
  }

  /** The caller holds the project's lock, so a version that was replaced or purged meanwhile is seen as such. */
  async replace(sql: Sql, embedded: { doc: number; vectors: Float32Array[] }[]): Promise<void> {
    const chunks = embedded.flatMap(({ doc, vectors }) =>
      vectors.map((vector, chunk) => ({ doc, chunk, vector: literal(vector) })),
    );
    await sql.query('DELETE FROM memory.vectors WHERE doc = ANY ($1)', [embedded.map(({ doc }) => doc)]);
    await sql.query(
      `INSERT INTO memory.vectors (doc, chunk, project_id, space, live, embedding)
       SELECT doc, chunk, project_id, $1, replaced_at IS NULL, vector::vector
       FROM unnest($2::bigint[], $3::integer[], $4::text[]) AS chunk (doc, chunk, vector) JOIN memory.versions USING (doc)`,
      [this.space, chunks.map(({ doc }) => doc), chunks.map(({ chunk }) => chunk), chunks.map(({ vector }) => vector)],
    );
  }

  /** The nearest memories, each by its best passage, best first. */
  async nearest(vector: Float32Array, scope: Scope, limit: number): Promise<VectorHit[]> {
    const chunks = Math.max(limit * CHUNKS_PER_RESULT, LEAST_CHUNKS);
    const keys = isFiltered(scope) ? undefined : await this.shortlist(vector, scope.projectIds, chunks);
    const hits = await this.scan(vector, scope, limit, chunks, keys);
    if (!keys || (hits[0]?.scanned ?? 0) >= chunks * LEAST_LIVE_SHARE) return hits;
    for (const projectId of scope.projectIds) this.sketches.forget(projectId);
    return this.scan(vector, scope, limit, chunks);
  }

  /** The keys of the rows worth reading, or nothing where there are so few that all are. */
  private async shortlist(vector: Float32Array, projectIds: number[], chunks: number): Promise<number[] | undefined> {
    const sketches = await Promise.all(projectIds.map((projectId) => this.sketches.upToDate(projectId, this.space)));
    if (sketches.every(({ size }) => size <= 2 * chunks)) return undefined;
    return sketches.flatMap((sketch) => sketch.shortlist(vector, chunks));
  }

  private scan(
    vector: Float32Array,
    scope: Scope,
    limit: number,
    chunks: number,
    keys?: number[],
  ): Promise<(VectorHit & { scanned: number })[]> {
    const parameters = new Parameters();
    const rows = keys ? `key = ANY (${parameters.add(keys)})` : docPassesFilters(scope, parameters);
    return this.database.prepared.query(
      `SELECT * FROM (
         SELECT DISTINCT ON (doc) doc, chunk, -distance AS cosine, count(*) OVER () AS scanned,
           -distance - ${LATER_PASSAGE_DISCOUNT}::float8 * least(chunk, 1) AS closeness
         FROM (
           SELECT doc, chunk, embedding <#> ${parameters.add(literal(vector))}::vector AS distance FROM memory.vectors
           WHERE ${indexRowsOf(scope, parameters)} AND space = ${parameters.add(this.space)} AND ${rows}
           ORDER BY distance LIMIT ${parameters.add(chunks)}
         ) AS chunks ORDER BY doc, closeness DESC
       ) AS best ORDER BY closeness DESC, doc DESC LIMIT ${parameters.add(limit)}`,
      parameters.values,
    );
  }

  /** The cosine between each doc and the mean of the examples, by their first passages. */
  async likenessTo(examples: number[], docs: number[]): Promise<Map<number, number>> {
    const rows = await this.database.prepared.query<{ doc: number; cosine: number | null }>(
      `SELECT doc, -(embedding <#> (SELECT l2_normalize(sum(embedding)) FROM memory.vectors WHERE doc = ANY ($1) AND chunk = 0 AND space = $3)) AS cosine
       FROM memory.vectors WHERE doc = ANY ($2) AND chunk = 0 AND space = $3`,
      [examples, docs, this.space],
    );
    return new Map(rows.map(({ doc, cosine }) => [doc, cosine ?? 0]));
  }

  /** The vector of a version's first passage, once it is embedded. */
  async openingOf(doc: number): Promise<Float32Array | undefined> {
    const [row] = await this.database.query<{ vector: number[] }>(
      'SELECT embedding::real[] AS vector FROM memory.vectors WHERE doc = $1 AND chunk = 0 AND space = $2',
      [doc, this.space],
    );
    return row && Float32Array.from(row.vector);
  }
}
