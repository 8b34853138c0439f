import type { KeywordHit } from '../index/keyword-index.ts';
import type { VectorHit } from '../index/vector-index.ts';

/** A score for each candidate, by its doc. */
export type Scores = Map<number, number>;

/** Cosines count by how far they stand above that of this rank: what everything in a project shares says nothing. */
export const FLOOR_RANK = 100;
const COSINE_WEIGHT = 4;
/** Keeps candidates below the floor in order. */
const BELOW_FLOOR_WEIGHT = 0.01;

/** Stage 3: adds BM25 (best = 1) and the cosine's excess, then scales the sums so that the best is 1. */
export function fuse(
  keyword: KeywordHit[],
  vector: VectorHit[],
  leastCosine: number,
): { scores: Scores; cosineFloor: number | null } {
  const scores = scaledToBest(new Map(keyword.map(({ doc, score }) => [doc, score])));
  const cosineFloor = vector[FLOOR_RANK - 1]?.cosine ?? leastCosine;
  for (const { doc, cosine } of vector) {
    scores.set(
      doc,
      (scores.get(doc) ?? 0) + COSINE_WEIGHT * Math.max(0, cosine - cosineFloor) + BELOW_FLOOR_WEIGHT * cosine,
    );
  }
  return { scores: scaledToBest(scores), cosineFloor: vector.length > 0 ? cosineFloor : null };
}

export function scaledToBest(scores: Scores): Scores {
  const best = Math.max(...scores.values());
  return new Map([...scores].map(([key, score]) => [key, best > 0 ? score / best : 0]));
}

/** Best first; of two equals, the later written. */
export function ranked(scores: Scores): number[] {
  return [...scores].sort(([docA, a], [docB, b]) => b - a || docB - docA).map(([doc]) => doc);
}
