/** Captures the number and what follows it in `30s`, `v1.2` or `9:30am`. */
const DIGITS_AND_SUFFIX = /^v?([#-]?[\d.:]+)(.*)$/;

/** A quantity is a value in a form that is the same however it was written. */
export interface Quantity {
  term: string;
  /** Only values of one kind can replace each other. */
  kind: string;
}

const CARDINALS = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'.split(' ');
const ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const NUMBERS = new Map([
  ...CARDINALS.map((word, index) => [word, `${index}`] as const),
  ...TENS.map((word, index) => [word, `${20 + 10 * index}`] as const),
]);

/** Each unit is converted to the smallest of its kind, so that "60 minutes" equals "one hour". */
const UNITS: [spelling: RegExp, kind: string, factor: number][] = [
  [/^(?:ms|milliseconds?)$/, 'ms', 1],
  [/^(?:s|secs?|seconds?)$/, 'ms', 1000],
  [/^(?:mins?|minutes?)$/, 'ms', 60_000],
  [/^(?:h|hrs?|hours?)$/, 'ms', 3_600_000],
  [/^(?:d|days?)$/, 'ms', 86_400_000],
  [/^weeks?$/, 'ms', 7 * 86_400_000],
  [/^months?$/, 'ms', 30 * 86_400_000],
  [/^years?$/, 'ms', 360 * 86_400_000],
  [/^bytes?$/, 'bytes', 1],
  [/^(?:ki?b|kilobytes?)$/, 'bytes', 2 ** 10],
  [/^(?:mi?b|megabytes?)$/, 'bytes', 2 ** 20],
  [/^(?:gi?b|gigabytes?)$/, 'bytes', 2 ** 30],
  [/^(?:ti?b|terabytes?)$/, 'bytes', 2 ** 40],
  [/^(?:%|percent)$/, '%', 1],
  [/^(?:k|thousand)$/, '', 1e3],
  [/^million$/, '', 1e6],
  [/^billion$/, '', 1e9],
];

export const isValue = (word: string): boolean => /^[#v-]?\d/.test(word);

/** Reads a word as a value. If the next word is its unit, that is part of it. */
export function quantityOf(written: string, next = ''): (Quantity & { takesNext?: boolean }) | undefined {
  if (MONTHS.includes(written)) return { term: written.toLowerCase(), kind: 'month' };
  const word = NUMBERS.get(written.toLowerCase()) ?? written.toLowerCase();
  if (ORDINALS.includes(word)) return { term: word, kind: 'ordinal' };
  if (!isValue(word)) return undefined;
  if (/^\d{4}-\d\d-\d\d$/.test(word)) return { term: word, kind: 'date' };
  const [, digits = '', suffix = ''] = DIGITS_AND_SUFFIX.exec(word.replaceAll(',', '')) ?? [];
  if (/^(?:st|nd|rd|th)$/.test(suffix)) return { term: ORDINALS[Number(digits) - 1] ?? word, kind: 'ordinal' };
  const unit = UNITS.find(([spelling]) => spelling.test(suffix || next.toLowerCase()));
  if (unit && !Number.isNaN(Number(digits))) {
    const [, kind, factor] = unit;
    return { term: `${Number(digits) * factor}${kind}`, kind: kind || 'number', takesNext: !suffix };
  }
  if (digits.includes(':') || /^[ap]m$/.test(suffix)) return { term: digits.replace(/^0/, '') + suffix, kind: 'time' };
  return { term: digits + suffix, kind: /^(?:19|20)\d\d$/.test(word) ? 'year' : 'number' };
}

/** "Node 20" and "Node 20.11" can be the same. */
export const refines = (a: string, b: string): boolean => a.startsWith(`${b}.`) || b.startsWith(`${a}.`);
