import type { SearchResult } from '#contracts';
import { claimOf } from '../pairs/claim.ts';
import { classifyPair } from '../pairs/classify.ts';

/** The results worth a reader's attention: those near the best, less any that only repeats a better one. */
export function distinctEvidence(results: SearchResult[], leastShareOfBest: number): SearchResult[] {
  const least = (results[0]?.score ?? 0) * leastShareOfBest;
  const kept: { result: SearchResult; passage: string; claim: ReturnType<typeof claimOf> }[] = [];
  for (const result of results.filter(({ score }) => score >= least)) {
    const passage = result.excerpt ?? result.text;
    const claim = claimOf(passage);
    const repeats = kept.some(
      (other) =>
        other.result.speaker === result.speaker &&
        !result.contradicts.includes(other.result.id) &&
        (other.passage === passage ||
          classifyPair(other.claim, claim)?.kind === 'duplicate' ||
          addsNothing(claim, other.claim)),
    );
    if (!repeats) kept.push({ result, passage, claim });
  }
  return kept.map(({ result }) => result);
}

function addsNothing(claim: ReturnType<typeof claimOf>, to: ReturnType<typeof claimOf>): boolean {
  // In order: "web calls billing" adds something to "billing calls web".
  let place = 0;
  return (
    claim.words.length > 1 &&
    claim.negated === to.negated &&
    claim.words.every((word) => (place = to.words.indexOf(word, place) + 1) > 0)
  );
}
