import type { SearchResult } from '#contracts';
import { claimOf, keepsOrder, shareIn, type Claim } from '../pairs/claim.ts';

/** A memory moves behind all new ones if this share of its words has been said already. */
const MOSTLY_SAID = 0.7;

interface Evidence {
  result: SearchResult;
  passage: string;
  claim: Claim;
}

/** Returns the results that score near the best, without duplicates, and with near-duplicates last. */
export function distinctEvidence(results: SearchResult[], minShareOfBest: number): SearchResult[] {
  const least = (results[0]?.score ?? 0) * minShareOfBest;
  const [fresh, similar]: [Evidence[], Evidence[]] = [[], []];
  for (const result of results.filter(({ score }) => score >= least)) {
    const passage = result.excerpt ?? result.text;
    const claim = claimOf(passage);
    const rivals = [...fresh, ...similar].filter(
      (other) =>
        other.result.speaker === result.speaker &&
        other.claim.asks === claim.asks &&
        other.claim.negations === claim.negations &&
        !result.contradicts.includes(other.result.id),
    );
    if (rivals.some((other) => other.passage === passage || addsNothing(claim, other.claim))) continue;
    const isMostlySaid = rivals.some((other) => shareIn(claim.words, other.claim.words) >= MOSTLY_SAID);
    (isMostlySaid ? similar : fresh).push({ result, passage, claim });
  }
  return [...fresh, ...similar].map(({ result }) => result);
}

/** In doubt a memory stays, because a duplicate only costs a little room, and a dropped contradiction misleads. */
function addsNothing(claim: Claim, said: Claim): boolean {
  return shareIn(claim.words, said.words) === 1 && shareIn(said.words, claim.words) === 1 && keepsOrder(claim, said);
}
