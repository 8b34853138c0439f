import { stem } from 'porter2';

const WORD = /[\p{L}_][\p{L}\p{N}_]{1,79}/gu;
/** Splits `parseHTTPHeader` into `parse`, `HTTP` and `Header`. */
const WORD_PART = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lm}\p{Lo}]+/gu;
/** These scripts put no spaces between words, so pairs of letters stand in for words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const REMEMBERED_WORDS = 100_000;
const FILLER = new Set(
  `about after all also am an and any are as at be because been before being but by can could did do does doesn don for
  from had has have hello here hi how however if in into is isn it its just like me more my no not now of on one only or
  other our out please same seem seems should so some such than thank thanks that the their them then there these they
  think this to too up us very was we were what when where which while who why will with would you your`.split(/\s+/),
);

const known = new Map<string, string[]>();

export const wordsIn = (text: string): string[] => text.match(WORD) ?? [];

/** The stems of a word's parts and, if it has several, the whole: `maxAge` and `max_age` give the same. */
export function termsOfWord(word: string): string[] {
  const found = known.get(word);
  if (found) return found;
  // The word is copied, since a slice would keep the whole file that it came from in memory.
  const own = Buffer.from(word).toString();
  const parts = (own.match(WORD_PART) ?? []).map((part) => part.toLowerCase());
  const terms = parts.flatMap((part) => {
    if (UNSPACED.test(part)) return Array.from({ length: part.length - 1 }, (_, at) => part.slice(at, at + 2));
    return part.length < 2 || FILLER.has(part) ? [] : stem(part);
  });
  if (parts.length > 1) terms.push(parts.join(''));
  if (known.size >= REMEMBERED_WORDS) known.clear();
  known.set(own, terms);
  return terms;
}

export const termsIn = (text: string): string[] => wordsIn(text).flatMap(termsOfWord);

export function countsOf<Item>(items: Iterable<Item>): Map<Item, number> {
  const counts = new Map<Item, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** BM25's weight for a term that `holders` of `all` texts have. */
export const rarity = (holders: number, all: number): number => Math.log(1 + (all - holders + 0.5) / (holders + 0.5));

/** BM25's worth of a count, in a text of this length over the average. */
export const saturated = (count: number, relativeLength = 1): number =>
  count / (count + 1.2 * (0.25 + 0.75 * relativeLength));
