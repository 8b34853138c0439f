import { casual } from 'chrono-node/en';
import type { NamedPattern } from '#contracts/patterns';
import { MONTHS } from '#contracts/vocabulary';

/** "The past week" and "the last three days" last until the present. */
const REACHES_TO_NOW = /\b(?:past|last \w+ (?:day|week|month|year)s)\b/i;

export interface Period {
  from: number;
  to: number;
}

const DAY_MS = 86_400_000;
const MONTH = `(?<month>${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join('|')})\\.?`;
const DAY = '(?<day>\\d\\d?)(?:st|nd|rd|th)?';
export const DATE_SPELLINGS: NamedPattern[] = [
  ['in digits', '2024-03-05', /\b(?<year>\d{4})[-/](?<month>[01]\d)[-/](?<day>[0-3]\d)/g],
  [
    'with the day first, or with none',
    '5th of March 2024',
    new RegExp(`\\b(?:${DAY} (?:of )?)?${MONTH},? (?<year>\\d{4})\\b`, 'gi'),
  ],
  ['with the month first', 'Mar 5, 2024', new RegExp(`\\b${MONTH} ${DAY},? ?(?<year>\\d{4})\\b`, 'gi')],
];
/** A query is parsed for a period only if it has such a word, so that "30 minutes" or "now" is not taken for one. */
const NAMES_A_TIME = new RegExp(
  `\\b(?:\\d{4}|yesterday|today|ago|weekend|(?:last|this|past) \\w+|\\w{3,6}day|${MONTH})\\b`,
  'i',
);

/** Matches the words by which a memory dates an event: "two days ago", "last summer", "on Friday". */
const TELLS_TIME =
  /\b(?:yesterday|today|tonight|tomorrow|ago|recently|\d{4}|\w{3,6}day|(?:last|next|this) (?:night|week|weekend|month|year|summer|winter|spring|fall))\b/i;

/** Returns whether a text says when something happened, and so may answer "when". */
export function tellsTime(text: string): boolean {
  return TELLS_TIME.test(text);
}

/** Returns the same terms however a date is spelt: one for its month, and one for its day. */
export function dateTerms(text: string): string[] {
  if (!/\d{4}/.test(text)) return [];
  return DATE_SPELLINGS.flatMap(([, , spelling]) => [...text.matchAll(spelling)]).flatMap(
    ({ groups: { year, month = '', day } = {} }) => {
      const number = Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
      const monthTerm = `${year}-${String(number).padStart(2, '0')}`;
      return day ? [monthTerm, `${monthTerm}-${day.padStart(2, '0')}`] : [monthTerm];
    },
  );
}

/** Returns the period that a query speaks of ("last week", "in May 2023"), with as much slack as people mean by it. */
export function periodOf(query: string, now: Date): Period | null {
  if (!NAMES_A_TIME.test(query)) return null;
  const mention = casual
    .parse(query, { instant: now, timezone: 0 })
    .find(
      ({ text, start }) =>
        NAMES_A_TIME.test(text) && (['day', 'weekday', 'month', 'year'] as const).some((part) => start.isCertain(part)),
    );
  if (!mention) return null;
  const { text, start, end } = mention;
  const date = start.date();
  // Memories are about the past, so "in March" means the last March.
  if (date > now && !start.isCertain('year')) {
    if (start.isCertain('weekday')) date.setUTCDate(date.getUTCDate() - 7);
    else date.setUTCFullYear(date.getUTCFullYear() - 1);
  }
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  const midnight = Date.UTC(year, month, date.getUTCDate());
  if (end) return { from: midnight, to: end.date().getTime() + DAY_MS };
  if (REACHES_TO_NOW.test(text)) return { from: midnight, to: now.getTime() };
  if (/year/i.test(text)) return { from: Date.UTC(year, 0), to: Date.UTC(year + 1, 0) };
  if (/week/i.test(text)) return { from: midnight - 6 * DAY_MS, to: midnight + 7 * DAY_MS };
  const isDay = start.isCertain('day') || start.isCertain('weekday');
  if (/month/i.test(text) || !isDay) return { from: Date.UTC(year, month), to: Date.UTC(year, month + 1) };
  return { from: midnight, to: midnight + DAY_MS };
}
