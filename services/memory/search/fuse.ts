import type { KeywordHit, VectorHit } from '../index/search-index.ts';

/** Maps each candidate's doc to its score. */
export type Scores = Map<number, number>;

/**
 * A cosine counts only by its excess over the cosine at this rank, since all memories of a project are somewhat alike.
 */
export const FLOOR_RANK = 100;
const COSINE_WEIGHT = 6;
const TRUSTED_COVERAGE = 0.5;
const FEEDBACK_WEIGHT = 0.6;
/** This many of the best candidates serve as examples for relevance feedback. */
export const EXAMPLES = 3;
/** This small weight keeps the candidates below the floor in order. */
const BELOW_FLOOR_WEIGHT = 0.01;

/**
 * Fuses the two rankings, which is stage 3. It adds BM25, scaled to its best, and the cosine's excess, and scales the
 * sums so that the best is 1.
 */
export function fuse(
  keyword: KeywordHit[],
  vector: VectorHit[],
  { minCandidateCosine, bestCoverage }: { minCandidateCosine: number; bestCoverage: number },
): { scores: Scores; cosineFloor: number | null } {
  // The best of some chance matches on one word must not count like a memory that holds the whole query.
  const trust = Math.min(1, bestCoverage / TRUSTED_COVERAGE);
  const scores = new Map(keyword.map(({ doc, score }) => [doc, (trust * score) / keyword[0]!.score]));
  const cosineFloor = vector[FLOOR_RANK - 1]?.closeness ?? minCandidateCosine;
  for (const { doc, closeness } of vector) {
    scores.set(
      doc,
      (scores.get(doc) ?? 0) + COSINE_WEIGHT * Math.max(0, closeness - cosineFloor) + BELOW_FLOOR_WEIGHT * closeness,
    );
  }
  return { scores: scaledToBest(scores), cosineFloor: vector.length > 0 ? cosineFloor : null };
}

/** Answers to one question resemble each other, so a candidate gains for being like the best few. */
export function withFeedback(scores: Scores, similarity: Scores): Scores {
  const descending = [...similarity.values()].sort((a, b) => b - a);
  // The examples trivially resemble themselves, so their gain is capped at that of the best other candidate.
  const [ceiling, floor] = [descending[EXAMPLES], descending[FLOOR_RANK - 1]];
  if (ceiling === undefined || floor === undefined) return scores;
  const gainOf = (doc: number): number =>
    FEEDBACK_WEIGHT * Math.max(0, Math.min(similarity.get(doc) ?? 0, ceiling) - floor);
  return scaledToBest(new Map([...scores].map(([doc, score]) => [doc, score + gainOf(doc)])));
}

export function scaledToBest(scores: Scores): Scores {
  const best = Math.max(...scores.values());
  const scaled: Scores = new Map();
  scores.forEach((score, key) => scaled.set(key, best > 0 ? score / best : 0));
  return scaled;
}

/** Returns the docs, best first. Of two equal scores, the later written wins. */
export function ranked(scores: Scores): number[] {
  return [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]).map((entry) => entry[0]);
}
