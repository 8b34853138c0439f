import type { Database } from '#platform/database/database';
import type { Qdrant } from '../../qdrant/qdrant.ts';
import type { Space } from '../../spaces/spaces.ts';
import { scanPassages } from '../candidate-queries.ts';
import type { Scope } from '../scope.ts';
import { closestFirst, LATER_PASSAGE_DISCOUNT, type PassageIndex, type VectorHit } from '../search-index.ts';

/**
 * A long memory has many chunks near the same query, so this many are read for each result, to leave room for other
 * memories.
 */
const CHUNKS_PER_RESULT = 4;
const MIN_CHUNKS = 100;

/** Searches the stored vectors. Qdrant finds the nearest if it is configured, and otherwise Postgres scans them. */
export class StoredPassages implements PassageIndex {
  constructor(
    private readonly database: Database,
    private readonly qdrant: Qdrant,
    private readonly space: Space,
  ) {}

  async nearest(vector: Float32Array, scope: Scope, limit: number): Promise<VectorHit[]> {
    const count = Math.max(limit * CHUNKS_PER_RESULT, MIN_CHUNKS);
    const passages = await (this.qdrant.isUsed
      ? this.qdrant.nearest(this.space.collection!, vector, scope, count)
      : scanPassages(this.database.packed, this.space.key, vector, scope, count));
    const best = new Map<number, VectorHit>();
    for (const { doc, chunk, cosine } of passages) {
      const closeness = cosine - (chunk > 0 ? LATER_PASSAGE_DISCOUNT : 0);
      if (closeness > (best.get(doc)?.closeness ?? -Infinity)) best.set(doc, { doc, chunk, cosine, closeness });
    }
    return [...best.values()].sort(closestFirst).slice(0, limit);
  }

  around(): PassageIndex {
    return this;
  }

  async similarityTo(examples: number[], docs: number[]): Promise<Map<number, number>> {
    const rows = await this.database.packed.query<{ doc: number; cosine: number | null }>(
      `SELECT doc, -(embedding <#> (SELECT l2_normalize(sum(embedding)) FROM memory.vectors WHERE doc = ANY ($1) AND chunk = 0 AND space = $3)) AS cosine
       FROM memory.vectors WHERE doc = ANY ($2) AND chunk = 0 AND space = $3`,
      [examples, docs, this.space.key],
    );
    return new Map(rows.flatMap(({ doc, cosine }) => (cosine === null ? [] : [[doc, cosine]])));
  }

  async openingOf(doc: number): Promise<Float32Array | undefined> {
    const [row] = await this.database.packed.query<{ vector: number[] }>(
      'SELECT embedding::real[] AS vector FROM memory.vectors WHERE doc = $1 AND chunk = 0 AND space = $2',
      [doc, this.space.key],
    );
    return row && Float32Array.from(row.vector);
  }
}
