import type { Candidate, KeywordMatches } from '../index/search-index.ts';
import { termsOf } from '../text/analyse.ts';

/** Words from nearby turns count too, because a turn often refers to its subject only as "it". */
const SUBJECT = { reach: 4, keptPerTurn: 0.9, ofLaterTurns: 0.5, weight: 1 };
/** A turn that only repeats the words before it, as thanks and praise do, seldom holds a fact. */
const NOVELTY = { exponent: 0.2, least: 3, most: 20 };
const QUESTION_FACTOR = 0.85;
const EVENT_FACTOR = 1.2;

export interface TurnFactors {
  /** This factor grows with how much of the query is said in the turn or around it. */
  subject: number;
  /** This factor grows with how likely the turn is to state a fact. */
  substance: number;
}

/**
 * Returns the factors of the candidates that are conversation turns. Each factor averages 1, so that turns compete
 * fairly with notes.
 */
export function turnFactors(candidates: Candidate[], keyword: KeywordMatches): Map<number, TurnFactors> {
  const turns = candidates.filter(({ novelty }) => novelty !== null);
  const shareSaidAround = sharesSaidAround(turns, keyword);
  const subjects = overTheirMean(turns.map((turn) => 1 + SUBJECT.weight * shareSaidAround(turn)));
  const substances = overTheirMean(
    turns.map(
      ({ novelty, asks, tellsTime }) =>
        (Math.min(novelty!, NOVELTY.most) + NOVELTY.least) ** NOVELTY.exponent *
        (asks ? QUESTION_FACTOR : 1) *
        (tellsTime ? EVENT_FACTOR : 1),
    ),
  );
  return new Map(turns.map(({ doc }, index) => [doc, { subject: subjects[index]!, substance: substances[index]! }]));
}

function overTheirMean(values: number[]): number[] {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return values.map((value) => value / mean);
}

/** Rare terms count for more. Speakers' names do not count, since they are in every turn. */
function sharesSaidAround(turns: Candidate[], keyword: KeywordMatches): (turn: Candidate) => number {
  const names = new Set([...new Set(turns.map(({ speaker }) => speaker ?? ''))].flatMap(termsOf));
  const weights = [...keyword.weights].filter(([term]) => !names.has(term));
  const total = weights.reduce((sum, [, weight]) => sum + weight, 0) || 1;
  const termsByDoc = new Map(keyword.hits.map(({ doc, terms }) => [doc, terms]));
  const termsByPlace = new Map(
    turns.map((turn) => [`${turn.threadKey} ${turn.threadPosition}`, termsByDoc.get(turn.doc)]),
  );

  return ({ threadKey, threadPosition }) => {
    const presence = new Map<string, number>();
    for (let offset = -SUBJECT.reach; offset <= SUBJECT.reach; offset++) {
      const kept = SUBJECT.keptPerTurn ** Math.abs(offset) * (offset > 0 ? SUBJECT.ofLaterTurns : 1);
      for (const term of termsByPlace.get(`${threadKey} ${threadPosition! + offset}`) ?? [])
        presence.set(term, Math.max(kept, presence.get(term) ?? 0));
    }
    return weights.reduce((sum, [term, weight]) => sum + weight * (presence.get(term) ?? 0), 0) / total;
  };
}
