import type { SearchResult } from '#contracts';
import { claimOf, type Claim } from '../pairs/claim.ts';

/** Of a claim's pairs of neighbouring words, the share that must survive a rewording. */
const SAME_ORDER = 0.5;
/** With this share of its words already said, a memory waits until all that is new has had its turn. */
const MOSTLY_SAID = 0.7;

interface Evidence {
  result: SearchResult;
  passage: string;
  claim: Claim;
}

/** The results worth a reader's attention: those near the best, without repeats, and with near-repeats last. */
export function distinctEvidence(results: SearchResult[], leastShareOfBest: number): SearchResult[] {
  const least = (results[0]?.score ?? 0) * leastShareOfBest;
  const [fresh, similar]: [Evidence[], Evidence[]] = [[], []];
  for (const result of results.filter(({ score }) => score >= least)) {
    const passage = result.excerpt ?? result.text;
    const claim = claimOf(passage);
    const rivals = [...fresh, ...similar].filter(
      (other) =>
        other.result.speaker === result.speaker &&
        other.claim.negated === claim.negated &&
        !result.contradicts.includes(other.result.id),
    );
    if (rivals.some((other) => other.passage === passage || addsNothing(claim.words, other.claim.words))) continue;
    const isMostlySaid = rivals.some((other) => shareIn(claim.words, other.claim.words) >= MOSTLY_SAID);
    (isMostlySaid ? similar : fresh).push({ result, passage, claim });
  }
  return [...fresh, ...similar].map(({ result }) => result);
}

/** Order counts: "web calls billing" adds something to "billing calls web". */
function addsNothing(words: string[], said: string[]): boolean {
  const pairsOf = (list: string[]): string[] => list.slice(1).map((word, place) => `${list[place]} ${word}`);
  return shareIn(words, said) === 1 && shareIn(pairsOf(words), pairsOf(said)) >= SAME_ORDER;
}

function shareIn(items: string[], others: string[]): number {
  return items.filter((item) => others.includes(item)).length / (items.length || 1);
}
