import type { Candidate, KeywordMatches } from '../index/search-index.ts';
import { analyse, coverage } from '../text/analyse.ts';
import { turnFactors } from './conversation.ts';
import { scaledToBest, type Scores } from './fuse.ts';
import type { AnalysedQuery } from './query.ts';

export type Boosts = Record<string, number>;

/** A memory gains this share of each neighbour's score, by the neighbour's offset in the thread. */
const NEIGHBOURS = [
  [-2, 0.2],
  [-1, 0.3],
  [1, 0.25],
  [2, 0.2],
] as const;
/** A memory gains this much more from a question just before it, which it probably answers. */
const ANSWER_SHARE = 0.3;
const THREAD_WEIGHT = 0.5;
/** A note has no neighbours to gain from, so without this share it would rank below any section of a document. */
const STANDALONE_SHARE = 0.5;
/** A document's section gets only this share of its context, or a whole file would rank above any note. */
const SECTION_CONTEXT = 0.2;
const FACTORS = {
  speaker: 0.6,
  date: 0.3,
  when: 0.4,
  tag: 0.1,
  path: 0.2,
  identifier: 0.5,
  importanceStep: 0.08,
  recency: 0.01,
};
/** People often mention an event in the days after it, so a period is extended by this much. */
const TOLD_WITHIN_MS = 7 * 86_400_000;
/** Chat formats use these names for the person who is asking. */
const ASKER = /^(?:user|human)$/i;
const RECENCY_HALF_LIFE_MS = 180 * 86_400_000;

/** Returns what each signal adds to each candidate's fused score, which is stage 4. It never removes a candidate. */
export function contextBoosts(
  candidates: Candidate[],
  fused: Scores,
  keyword: KeywordMatches,
  query: AnalysedQuery,
  now: number,
): Map<number, Boosts> {
  const surroundingsOf = surroundings(candidates, fused, keyword);
  const isNamed = namedIn(query);
  const turns = turnFactors(candidates, keyword);
  const identifiers = identifiersHeld(query, keyword);
  return new Map(
    candidates.map((candidate) => {
      const boosts = surroundingsOf(candidate);
      const own = fused.get(candidate.doc) ?? 0;
      const base = own + totalOf(boosts);
      const { speaker, tags, paths, occurredAt, importance } = candidate;
      if (speaker && (isNamed(speaker, 0.5) || (query.isAboutAsker && ASKER.test(speaker))))
        boosts.speaker = base * FACTORS.speaker;
      if (query.period && occurredAt >= query.period.from && occurredAt < query.period.to + TOLD_WITHIN_MS) {
        boosts.date = base * FACTORS.date * (occurredAt < query.period.to ? 1 : 0.75);
      }
      if (query.asksWhen && candidate.tellsTime) boosts.when = base * FACTORS.when;
      for (const [name, factor] of Object.entries<number>({ ...turns.get(candidate.doc) }))
        boosts[name] = (own + totalOf(boosts)) * (factor - 1);
      if (tags.some((tag) => isNamed(tag, 1))) boosts.tag = base * FACTORS.tag;
      if (paths.some((path) => isNamed(path, 1))) boosts.path = base * FACTORS.path;
      if (identifiers.has(candidate.doc))
        boosts.identifier = base * FACTORS.identifier * identifiers.get(candidate.doc)!;
      boosts.importance = base * FACTORS.importanceStep * (importance - 3);
      boosts.recency = base * FACTORS.recency * 0.5 ** (Math.abs(now - occurredAt) / RECENCY_HALF_LIFE_MS);
      return [candidate.doc, boosts];
    }),
  );
}

/** Returns the boosts that a memory has because the query names its speaker, date, tag, path or identifier. */
export function namedBoosts(boosts: Boosts): string[] {
  return ['speaker', 'date', 'tag', 'path', 'identifier']
    .filter((name) => name in boosts)
    .map((name) => `boost ${name}`);
}

export function totalOf(boosts: Boosts): number {
  return Object.values(boosts).reduce((sum, boost) => sum + boost, 0);
}

function surroundings(
  candidates: Candidate[],
  fused: Scores,
  keyword: KeywordMatches,
): (candidate: Candidate) => Boosts {
  const own = (candidate: Candidate): number => fused.get(candidate.doc) ?? 0;
  const lexical = scaledToBest(new Map(keyword.hits.map(({ doc, score }) => [doc, score])));
  const threads = scaledToBest(keyword.threadScores);
  const threaded = candidates.filter(({ threadKey }) => threadKey !== null);
  const byPlace = new Map(
    threaded.map((candidate) => [`${candidate.threadKey} ${candidate.threadPosition}`, candidate]),
  );
  // The thread boost is scaled by how well threads match at all, or the best of some weak threads would outrank a good
  // note.
  const threadsMatch = Math.max(0, ...threaded.map(({ doc }) => lexical.get(doc) ?? 0));
  const standaloneShare = STANDALONE_SHARE + (lexical.size > 0 ? THREAD_WEIGHT : 0);

  return (candidate): Boosts => {
    const { threadKey, threadPosition, speaker, paths } = candidate;
    const standalone = standaloneShare * own(candidate);
    if (threadKey === null || threadPosition === null) return threaded.length ? { standalone } : {};
    const gains = NEIGHBOURS.map(([offset, share]) => {
      const neighbour = byPlace.get(`${threadKey} ${threadPosition + offset}`);
      return neighbour ? own(neighbour) * (share + (offset === -1 && neighbour.asks ? ANSWER_SHARE : 0)) : 0;
    });
    const isSection = paths.length > 0 && !speaker;
    const share = isSection ? SECTION_CONTEXT : 1;
    return {
      ...(isSection && { standalone: (1 - share) * standalone }),
      neighbours: share * gains.reduce((sum, gain) => sum + gain, 0),
      thread: share * THREAD_WEIGHT * threadsMatch * (threads.get(threadKey) ?? 0),
    };
  };
}

/**
 * Returns the share of the query's identifiers that each memory holds whole. Vectors cannot tell `before_request` from
 * `before_first_request`.
 */
function identifiersHeld({ identifiers }: AnalysedQuery, { hits }: KeywordMatches): Scores {
  const shares = hits.map(({ doc, terms }): [number, number] => [
    doc,
    identifiers.filter(({ wholes }) => wholes.some((whole) => terms.has(whole))).length / identifiers.length,
  ]);
  return new Map(shares.filter(([, share]) => share > 0));
}

/**
 * Returns a test of whether the query holds a given share of a name. Candidates share few names, so each is analysed
 * once.
 */
export function namedIn(query: AnalysedQuery): (name: string, share: number) => boolean {
  const terms = new Set(query.terms);
  const shares = new Map<string, number>();
  return (name, share) => {
    if (!shares.has(name)) shares.set(name, coverage(analyse(name), terms));
    return shares.get(name)! >= share;
  };
}
