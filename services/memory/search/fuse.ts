import type { KeywordHit, VectorHit } from '../index/search-index.ts';

/** A score for each candidate, by its doc. */
export type Scores = Map<number, number>;

/** Cosines count by how far they stand above that of this rank: what everything in a project shares says nothing. */
export const FLOOR_RANK = 100;
const COSINE_WEIGHT = 6;
const TRUSTED_COVERAGE = 0.5;
const FEEDBACK_WEIGHT = 0.6;
/** How many of the best are taken as examples of what is wanted. */
export const EXAMPLES = 3;
/** Keeps candidates below the floor in order. */
const BELOW_FLOOR_WEIGHT = 0.01;

/** Stage 3: adds BM25 (best = 1) and the cosine's excess, then scales the sums so that the best is 1. */
export function fuse(
  keyword: KeywordHit[],
  vector: VectorHit[],
  { leastCosine, bestCoverage }: { leastCosine: number; bestCoverage: number },
): { scores: Scores; cosineFloor: number | null } {
  // The best of some chance matches on one word must not count like a memory that holds the whole query.
  const trust = Math.min(1, bestCoverage / TRUSTED_COVERAGE);
  const scores = new Map(keyword.map(({ doc, score }) => [doc, (trust * score) / keyword[0]!.score]));
  const cosineFloor = vector[FLOOR_RANK - 1]?.closeness ?? leastCosine;
  for (const { doc, closeness } of vector) {
    scores.set(
      doc,
      (scores.get(doc) ?? 0) + COSINE_WEIGHT * Math.max(0, closeness - cosineFloor) + BELOW_FLOOR_WEIGHT * closeness,
    );
  }
  return { scores: scaledToBest(scores), cosineFloor: vector.length > 0 ? cosineFloor : null };
}

/** Answers to one question resemble each other, so a candidate gains for being like the best few. */
export function withFeedback(scores: Scores, likeness: Scores): Scores {
  const descending = [...likeness.values()].sort((a, b) => b - a);
  // The examples are like themselves, which says nothing: they gain as much as the best of the others.
  const [ceiling, floor] = [descending[EXAMPLES], descending[FLOOR_RANK - 1]];
  if (ceiling === undefined || floor === undefined) return scores;
  const gainOf = (doc: number): number =>
    FEEDBACK_WEIGHT * Math.max(0, Math.min(likeness.get(doc) ?? 0, ceiling) - floor);
  return scaledToBest(new Map([...scores].map(([doc, score]) => [doc, score + gainOf(doc)])));
}

export function scaledToBest(scores: Scores): Scores {
  const best = Math.max(...scores.values());
  const scaled: Scores = new Map();
  scores.forEach((score, key) => scaled.set(key, best > 0 ? score / best : 0));
  return scaled;
}

/** Best first; of two equals, the later written. */
export function ranked(scores: Scores): number[] {
  return [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]).map((entry) => entry[0]);
}
