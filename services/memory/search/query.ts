import { isCompound, namedIn } from '#checkout/names';
import { analyse, termsOfUnits, type Unit } from '../text/analyse.ts';
import { dateTerms, periodOf, type Period } from '../text/dates.ts';
import { isQuestion } from '../text/passages.ts';

export interface AnalysedQuery {
  /** This is the part of the query that is searched for. */
  text: string;
  units: Unit[];
  /** These are the units in snake case, which are surely names in code. `jQuery` and `node.js` are only topics. */
  identifiers: Unit[];
  /** These are the identifiers in any spelling that only code uses. */
  names: Unit[];
  terms: string[];
  period: Period | null;
  asksWhen: boolean;
  /** This is true if the query asks what "I" did or said, and not what "you" did. */
  isAboutAsker: boolean;
}

const LONG_QUERY = 1500;

/** Extracts the query's terms, identifiers and period, which is stage 1. */
export function analyseQuery(query: string, now: Date): AnalysedQuery {
  const text = focusOf(query.trim());
  const units = analyse(text);
  const names = namedIn(text).symbols.filter(isCompound).flatMap(analyse);
  return {
    text,
    units,
    identifiers: units.filter(({ surface }) => surface.includes('_')),
    names,
    // Names come first, because the number of terms is limited and a name may stand at the end of a long report.
    terms: [...new Set([...names.flatMap(({ wholes }) => wholes), ...termsOfUnits(units), ...dateTerms(text)])],
    period: periodOf(text, now),
    asksWhen: /^(?:when|how long|(?:what|which) (?:year|month|date|day))\b/i.test(text),
    isAboutAsker: /\b(?:i|my)\b/i.test(text) && !/\byou\b/i.test(text),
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
  const focus = isQuestion(lastSentence) ? lastSentence : `${lastSentence}\n${query.slice(0, LONG_QUERY / 2)}`;
  return focus.toWellFormed();
}
