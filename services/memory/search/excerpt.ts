import { PASSAGE_LENGTH, passagesOf } from '../text/passages.ts';
import type { AnalysedQuery } from './query.ts';

/** Being nearest in meaning counts for as much as holding this share of the query's words. */
const NEAREST_BONUS = 0.5;
/** A list of further reading is dense with a section's topic, and says nothing of it. */
const POINTS_ELSEWHERE = /^\W*see ?also\b/;

/**
 * Returns the passage of a long text that best fits the query. It looks for stems by substring, since analysing the
 * whole text is too slow.
 */
export function excerptOf(text: string, query: AnalysedQuery, nearestPassage: number | undefined): string | undefined {
  if (text.length <= PASSAGE_LENGTH) return undefined;
  // "retry" and "retries" both stem to "retri", and share only "retr".
  const stems = query.terms.map((term) => (term.length > 4 ? term.replace(/i$/, '') : term));
  const scored = passagesOf(text).map((passage, index) => {
    const lowered = passage.toLowerCase();
    const share = stems.filter((stem) => lowered.includes(stem)).length / (stems.length || 1);
    const named = query.identifiers.filter(({ surface }) => lowered.includes(surface)).length;
    const bonus = POINTS_ELSEWHERE.test(lowered) ? -NEAREST_BONUS : index === nearestPassage ? NEAREST_BONUS : 0;
    return { passage, score: named + share + bonus };
  });
  return scored.sort((a, b) => b.score - a.score)[0]?.passage;
}
