import type { NamedPattern } from './patterns.ts';
import { MONTHS } from './vocabulary.ts';

/** The spellings of a date in which the day and the month cannot be confused. `rest` captures the time of day. */
export const DATE_SPELLINGS: NamedPattern[] = [
  [
    'the year first',
    '2025-03-14T09:30:00Z',
    /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)(?<rest>(?:\D.*)?)$/,
  ],
  ['digits alone', '20250314T0930', /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?<rest>(?:T.*)?)$/i],
  [
    "the day before the month's name",
    'Fri, 14 Mar 2025 09:30 GMT',
    /^(?:[a-z]+,? )?(?<day>\d\d?)[ -](?<month>[a-z]{3,9})\.?,?[ -](?<year>\d{4})(?<rest>.*)$/i,
  ],
  [
    "the day after the month's name",
    'March 14, 2025',
    /^(?:[a-z]+,? )?(?<month>[a-z]{3,9})\.? (?<day>\d\d?),? (?<year>\d{4})(?<rest>.*)$/i,
  ],
];
/** A date such as `14.03.2025` or `3/14/2025`, in which either the day or the month may come first. */
const YEAR_LAST = /^(?<day>\d\d?)(?<separator>[-/.])(?<month>\d\d?)[-/.](?<year>\d{4})(?<rest>.*)$/;
/** The time that follows a date: `T09:30:00.123Z`, `, 9:30 pm` or ` 09:30:00 GMT+0100 (CET)`. */
const TIME =
  /^(?:T|,? )(?<hour>\d\d?):?(?<minute>\d\d)(?::?(?<second>\d\d)(?:[.,]?(?<fraction>\d+))?)? ?(?<half>[ap]m)? ?(?:Z|UTC|GMT)? ?(?:(?<sign>[+-])(?<zoneHour>\d\d):?(?<zoneMinute>\d\d)?)?(?: \([^)]*\))?$/i;

const DAY_MS = 86_400_000;
/** Counts from here up are milliseconds: as seconds they would lie past the year 5000. */
const FIRST_MILLISECOND_COUNT = 1e11;

type Fields = Record<string, string | undefined>;

/**
 * Reads a time as people and programs spell it, and gives it in ISO 8601. A time with no zone is UTC, whichever
 * machine reads it. A bare date is the start of that day, or its end where it closes a range.
 */
export function parseInstant(value: string | number, edge: 'start' | 'end' = 'start'): string {
  const text = String(value).trim();
  const date = new Date(/^\d{9,13}(\.\d+)?$/.test(text) ? fromEpoch(Number(text)) : fromCalendar(text, edge));
  const year = date.getUTCFullYear();
  if (!(year >= 1000 && year <= 9999)) {
    throw new Error(`"${text.slice(0, 60)}" is not a date; write it like 2025-03-14 or 2025-03-14T09:30:00Z`);
  }
  return date.toISOString();
}

function fromEpoch(count: number): number {
  return count < FIRST_MILLISECOND_COUNT ? count * 1000 : count;
}

function fromCalendar(text: string, edge: 'start' | 'end'): number {
  const fields = DATE_SPELLINGS.map(([, , shape]) => shape.exec(text)?.groups).find(Boolean) ?? yearLastFields(text);
  if (!fields) return NaN;
  const monthName = fields.month?.toLowerCase() ?? '';
  const month = (Number(monthName) || MONTHS.findIndex((name) => name.startsWith(monthName)) + 1) - 1;
  const midnight = new Date(Date.UTC(Number(fields.year), month, Number(fields.day)));
  if (midnight.getUTCMonth() !== month || midnight.getUTCFullYear() !== Number(fields.year)) return NaN;
  if (!fields.rest) return midnight.getTime() + (edge === 'end' ? DAY_MS - 1 : 0);
  return midnight.getTime() + timeOfDay(fields.rest);
}

function yearLastFields(text: string): Fields | undefined {
  const fields = YEAR_LAST.exec(text)?.groups;
  if (!fields) return undefined;
  const [first, second] = [Number(fields.day), Number(fields.month)];
  if (second > 12) return { ...fields, day: fields.month, month: fields.day };
  if (first > 12 || first === second || fields.separator === '.') return fields;
  throw new Error(`"${text.slice(0, 60)}" could be day first or month first; write it as YYYY-MM-DD`);
}

function timeOfDay(text: string): number {
  const time = TIME.exec(text)?.groups;
  if (!time) return NaN;
  const [clockHour, minute, second] = [Number(time.hour), Number(time.minute), Number(time.second ?? 0)];
  if (clockHour > (time.half ? 12 : 23) || minute > 59 || second > 59) return NaN;
  const hour = time.half ? (clockHour % 12) + (time.half.toLowerCase() === 'pm' ? 12 : 0) : clockHour;
  const zoneMinutes = (Number(time.zoneHour ?? 0) * 60 + Number(time.zoneMinute ?? 0)) * (time.sign === '-' ? -1 : 1);
  const milliseconds = Number((time.fraction ?? '').padEnd(3, '0').slice(0, 3));
  return ((hour * 60 + minute - zoneMinutes) * 60 + second) * 1000 + milliseconds;
}
