import { stem } from 'porter2';
import type { Question } from './benchmark.ts';

const DROPPED = new Set(['a', 'an', 'the', 'and']);
const COMMON = new Set(
  tokensOf(`i me my you your he him his she her it its we us our they them their is are was were be been am have has had
    do does did to of in on at for with from by as or but so that this these those what when where who which how user assistant`),
);

/** Tokenises as LoCoMo's scoring does: in lower case, stemmed, and without punctuation and articles. */
export function tokensOf(text: string): string[] {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\p{P}\p{S}]/gu, '')
    .split(/\s+/)
    .filter((word) => word && !DROPPED.has(word))
    .map((word) => stem(word));
}

export function tokenF1(candidate: string, gold: string): number {
  const [given, wanted] = [tokensOf(candidate), tokensOf(gold)];
  const unmatched = [...wanted];
  for (const token of given) if (unmatched.includes(token)) unmatched.splice(unmatched.indexOf(token), 1);
  const shared = wanted.length - unmatched.length;
  return shared === 0 ? 0 : (2 * shared) / (given.length + wanted.length);
}

/** An open-domain gold answer gives its reasons after a semicolon. */
export function essentialGold({ category, gold_answer }: Question): string {
  return category === 'open_domain' ? gold_answer.split(';')[0]! : gold_answer;
}

/** A multi-hop answer is a list, and each of its items is scored by its best match. */
export function answerF1(candidate: string, question: Question): number {
  const gold = essentialGold(question);
  if (question.category !== 'multi_hop') return tokenF1(candidate, gold);
  const [given, wanted] = [candidate.split(','), gold.split(',')];
  const best = (item: string): number => given.reduce((most, part) => Math.max(most, tokenF1(part, item)), 0);
  return wanted.reduce((sum, item) => sum + best(item), 0) / wanted.length;
}

/** Returns a text's words without the common ones, or all of them if none would be left. */
export function keywordsOf(text: string): Set<string> {
  const tokens = tokensOf(text);
  const distinctive = tokens.filter((token) => !COMMON.has(token));
  return new Set(distinctive.length > 0 ? distinctive : tokens);
}

export function shareFound(wanted: Set<string>, among: Set<string>): number {
  return wanted.size === 0 ? 0 : [...wanted].filter((word) => among.has(word)).length / wanted.size;
}
