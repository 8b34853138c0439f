import { sum } from '../compare/statistics.ts';

/** A metric without labels is undefined, and is left out of the result. */
export type Scores = Record<string, number | undefined>;

const CLAUSE_END = /[.!?;:,](?=\s|$)|\n\s*(?:\n|[-*] )|\b(?:but|so|because|and)\b/;
const WARNS_BEFORE =
  /\b(?:never|not|cannot|no|avoid|without|instead of|rather than|stopped|dropped|replaces|replaced|away from)\b|n['’]t\b/;
const WARNS_AFTER =
  /^\W*(?:(?:is|are|was|were|has been) (?:now )?(?:not|never|no longer|deprecated|retired|removed|replaced|banned|forbidden)|(?:must|should) (?:not|never))\b/;
/** A warning such as "never deploy with" covers only this many following words, and not the whole sentence. */
const WARNING_REACH_WORDS = 5;

const folded = (text: string): string => text.normalize('NFKC').toLowerCase();
const squeezed = (text: string): string => text.replace(/\s+/g, ' ');

/** Returns the share of the labels that hold, or undefined if there are none. */
export function shareOf<Label>(labels: Label[], holds: (label: Label) => boolean): number | undefined {
  const distinct = [...new Set(labels)];
  return distinct.length > 0 ? distinct.filter(holds).length / distinct.length : undefined;
}

export function countOf<Label>(labels: Label[], holds: (label: Label) => boolean): number | undefined {
  return labels.length > 0 ? labels.filter(holds).length : undefined;
}

export function rankingScores(rankedIds: string[], expectedIds: string[], limit: number): Scores {
  const expected = new Set(expectedIds);
  if (expected.size === 0) return {};
  const ranks = [...new Set(rankedIds)].slice(0, limit).flatMap((id, index) => (expected.has(id) ? index + 1 : []));
  const gainAt = (rank: number): number => 1 / Math.log2(rank + 1);
  const ideal = Array.from({ length: Math.min(expected.size, limit) }, (_, index) => gainAt(index + 1));
  return {
    recall_at_k: ranks.length / expected.size,
    mrr: ranks[0] ? 1 / ranks[0] : 0,
    ndcg: sum(ranks.map(gainAt)) / sum(ideal),
  };
}

export function mentions(text: string, phrase: string): boolean {
  return squeezed(folded(text)).includes(squeezed(folded(phrase)));
}

/** Returns true if the text has the phrase other than in a warning: "never use Redis" does not assert "Redis". */
export function asserts(text: string, phrase: string): boolean {
  const pattern = folded(phrase)
    .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    .replace(/\s+/g, '\\s+');
  const whole = folded(text);
  return [...whole.matchAll(new RegExp(pattern, 'g'))].some(({ index, 0: found }) => {
    const clause = whole.slice(0, index).split(CLAUSE_END).at(-1) ?? '';
    const before = clause.trim().split(/\s+/).slice(-WARNING_REACH_WORDS).join(' ');
    const after = whole.slice(index + found.length).split(CLAUSE_END)[0] ?? '';
    return !WARNS_BEFORE.test(before) && !WARNS_AFTER.test(squeezed(after));
  });
}

/** Removes citations, so that the id `[redis-ttl]` does not count as a mention of Redis. */
export function withoutCitations(text: string, ids: string[]): string {
  return ids.reduce((rest, id) => rest.replaceAll(`[${id}]`, '').replaceAll(`(${id})`, ''), text);
}
