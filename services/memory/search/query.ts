import { analyse, termsOfUnits, type Unit } from '../text/analyse.ts';
import { dateTerms, periodOf, type Period } from '../text/dates.ts';

export interface AnalysedQuery {
  /** The part of the query that is searched for. */
  text: string;
  units: Unit[];
  terms: string[];
  period: Period | null;
}

const LONG_QUERY = 1500;

/** Stage 1. */
export function analyseQuery(query: string, now: Date): AnalysedQuery {
  const text = focusOf(query.trim());
  const units = analyse(text);
  return {
    text,
    units,
    terms: [...new Set([...termsOfUnits(units), ...dateTerms(text)])],
    period: periodOf(text, now),
  };
}

/** A long query is mostly pasted output. What is asked stands at its end, or else at its start. */
function focusOf(query: string): string {
  if (query.length <= LONG_QUERY) return query;
  const lastSentence =
    query
      .slice(-LONG_QUERY / 2)
      .split(/\n|(?<=[.!])\s/)
      .at(-1) ?? '';
  const focus = /[?？]$/.test(lastSentence) ? lastSentence : `${lastSentence}\n${query.slice(0, LONG_QUERY / 2)}`;
  return focus.toWellFormed();
}
