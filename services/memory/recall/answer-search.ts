import type { SearchReply, SearchResult } from '#contracts';
import { closenessOf, isChanceCommit, type Evidence, type EvidenceThreshold } from '../search/abstain.ts';
import type { Search } from '../search/search.ts';
import { distinctEvidence } from './selection.ts';

const MAX_QUOTES = 3;
/**
 * A result is quoted if it scores nearly as well as the best. One that seems to answer the question may score lower.
 */
const MIN_SHARE_OF_BEST = { quoted: 0.85, answering: 0.6 };
/** An answer is close in meaning and holds the question's rare words. Closeness alone only shows the topic. */
const ANSWER = { perWeight: 0.75, least: 0.6, minWeight: 0.3 };
/** Matches a word that is not part of a path or an identifier. */
const WORD = /(?<!\S)([\p{L}\p{N}-]+)(?:['’]s)?(?![^\s?!,])/gu;

export interface AnswerSearch extends SearchReply {
  /** These are the results to quote. */
  chosen: SearchResult[];
  /** This says how well the best of them answers. It is 0 if they are only the nearest memories. */
  support: number;
}

/** Finds what answers a question, or else what is nearest to it. */
export async function searchForAnswer(
  search: Search,
  input: Parameters<Search['run']>[0],
  projectIds: number[],
  projectName: string,
): Promise<AnswerSearch> {
  const ask = async (query: string) => choose(await search.withEvidence({ ...input, query }, projectIds));
  const asAsked = await ask(input.query);
  // The question is also tried without the project's name, which draws every search towards the project's introduction.
  const unnamed = input.query.replace(WORD, (whole, word: string) => (word.toLowerCase() === projectName ? '' : whole));
  if (unnamed === input.query || !/\p{L}/u.test(unnamed)) return asAsked;
  const other = await ask(unnamed);
  return other.support > asAsked.support || (asAsked.support === 0 && other.chosen.length > 0) ? other : asAsked;
}

function choose({ evidence, threshold, ...reply }: Awaited<ReturnType<Search['withEvidence']>>): AnswerSearch {
  const evidenceFor = ({ id }: SearchResult): Evidence[] => evidence.get(id) ?? [];
  const supportFor = (result: SearchResult): number =>
    Math.max(0, ...evidenceFor(result).map((it) => supportOf(it, threshold)));
  const isChanceMatch = (result: SearchResult): boolean =>
    evidenceFor(result).some((it) => isChanceCommit(it, threshold));
  // If the best result is a chance match, so are the document sections below it, unless they answer the question.
  const isOffTopic = reply.results.slice(0, 1).some(isChanceMatch);
  const results = reply.insufficientEvidence
    ? []
    : withoutUpdated(reply.results).filter(
        (result) => !isChanceMatch(result) && !(isOffTopic && result.thread && !supportFor(result)),
      );
  const best = distinctEvidence(results, MIN_SHARE_OF_BEST.quoted).slice(0, MAX_QUOTES);
  const answering = distinctEvidence(results, MIN_SHARE_OF_BEST.answering).filter(supportFor);
  const chosen = best.some(supportFor) || answering.length === 0 ? best : answering.slice(0, 1);
  const support = Math.max(0, ...chosen.map(supportFor));
  return { ...reply, insufficientEvidence: chosen.length === 0, chosen, support };
}

/** Leaves out a memory if a later one on its subject matches better, and also reads as its update. */
function withoutUpdated(results: SearchResult[]): SearchResult[] {
  return results.filter(
    ({ outdatedBy, later = [] }, index) =>
      !results.slice(0, index).some(({ id }) => outdatedBy.includes(id) && later.some((note) => note.id === id)),
  );
}

function supportOf({ cosine, weight }: Evidence, threshold: EvidenceThreshold): number {
  if (cosine === null && !threshold.vectorsComplete) return weight >= ANSWER.least ? weight : 0;
  const support = closenessOf(cosine ?? 0, threshold) + ANSWER.perWeight * weight;
  return support >= ANSWER.least && weight >= ANSWER.minWeight ? support : 0;
}
