import { SUGGESTION_LIMITS } from '#contracts';
import { closenessOf, isChanceCommit, type Evidence, type EvidenceThreshold } from './abstain.ts';
import type { ActiveMatch } from './active-matches.ts';

// These rules decide what an agent is told without asking, where a near miss does more harm than silence.

/** A memory needs this closeness, either alone or together with shared words. */
const STRONG = { alone: 0.3, supported: 0.1 };
/** Any two long texts share three words, so shared words count only if they are rare or a good part of the prompt. */
const SUPPORT = { words: 3, share: 0.3, rareWords: 3.5, rareWordsAlone: 6 };
/** A short note has lower limits, because it was written to be told, costs one line, and has few words to share. */
const SHORT_NOTE = { weight: 0.3, rareWords: 1.2 };
const HIGH_COVERAGE = 0.75;
const HALF_COVERAGE = 0.5;
/** A shorter prompt, such as "Yes" or "go on", is only about the conversation. */
const MIN_WORDS = 2;
/** A shorter prompt, such as "fix the bug", does not say why a file is being read. */
const SPECIFIC_WORDS = 4;
/** Below this a memory has nothing to do with a prompt, even if it is tied to a file that the agent reads. */
const MIN_RELEVANCE = 0.1;

/** `words` is the number of words in the query. */
export function isStrongEvidence(evidence: Evidence | undefined, words: number, threshold: EvidenceThreshold): boolean {
  if (!evidence || words < MIN_WORDS || isChanceCommit(evidence, threshold)) return false;
  const { cosine, coverage, weight, rareWords } = evidence;
  const shared = coverage * words;
  if (evidence.named) return true;
  if (cosine === null)
    return (
      !threshold.vectorsComplete &&
      ((shared >= 2 && coverage > HALF_COVERAGE) || (rareWords >= SUPPORT.rareWordsAlone && weight >= SUPPORT.share))
    );
  const closeness = closenessOf(cosine, threshold);
  if (closeness >= STRONG.alone || coverage >= HIGH_COVERAGE) return true;
  if (evidence.isShortNote && closeness >= 0 && weight >= SHORT_NOTE.weight && rareWords >= SHORT_NOTE.rareWords)
    return true;
  const isSupported =
    rareWords >= SUPPORT.rareWords ||
    (shared >= SUPPORT.words && coverage >= SUPPORT.share && weight >= SUPPORT.share) ||
    (shared >= 2 && coverage >= HALF_COVERAGE);
  return closeness >= STRONG.supported ? isSupported : closeness >= 0 && rareWords >= SUPPORT.rareWordsAlone;
}

/**
 * Returns the relevance of each candidate that has any, by id. It returns undefined if the query is too short to judge
 * by.
 */
export function relatedAmong(
  matches: ActiveMatch[],
  words: number,
  threshold: EvidenceThreshold,
): Map<string, number> | undefined {
  if (words < SPECIFIC_WORDS) return undefined;
  const all = matches.map(({ id, evidence }): [string, number] => [
    id,
    Math.max(...evidence.map((it) => relevanceOf(it, threshold))),
  ]);
  const related = all.filter(([, relevance]) => relevance > 0).sort(([, a], [, b]) => b - a);
  return new Map(related.slice(0, SUGGESTION_LIMITS.related));
}

/** Returns a value from 0 to 1 that can be compared between queries. */
function relevanceOf({ cosine, weight }: Evidence, threshold: EvidenceThreshold): number {
  const closeness = cosine === null ? 0 : Math.max(0, closenessOf(cosine, threshold));
  const relevance = threshold.vectorsComplete || cosine !== null ? (closeness + weight) / 2 : weight;
  return relevance >= MIN_RELEVANCE ? Number(relevance.toFixed(3)) : 0;
}
