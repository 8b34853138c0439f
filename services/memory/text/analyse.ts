import { stem } from 'porter2';
import { LIMITS } from '#contracts/limits';
import { dateTerms } from './dates.ts';
import { foldLatin } from './letters.ts';
import { STOP_WORDS } from './stop-words.ts';

/** A unit is a word, an identifier or a path: roughly, what stands between two spaces. */
export interface Unit {
  /** This is the unit as it was written, but in lower case. */
  readonly surface: string;
  /** These are its words, such as `round` and `go` of `round.go`. Stop words are left out. */
  readonly parts: readonly string[];
  /** These are its joined forms, such as `round.go` and `tax/round.go`. */
  readonly wholes: readonly string[];
}

/** Longer runs are hashes or encoded data; their start identifies them well enough. */
const TERM_LENGTH = 80;
const PATH_DEPTH = 4;
/** Matches a word, or words joined as in `max_age`, `tax/round.go` and `std::io`, and the names `C++` and `C#`. */
const UNIT =
  /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:(?:[_./\\-]{1,2}|::|')[\p{L}\p{N}][\p{L}\p{N}\p{M}]*)*(?:(?<=\p{L})(?:\+\+|#)(?![\p{L}\p{N}]))?/gu;
/** Matches a run of letters in a script that needs a segmenter to find its words, such as Chinese or Thai. */
const UNSPACED_RUN =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]{1,500}/gu;
const UNSPACED = new RegExp(UNSPACED_RUN.source, 'u');
/** Matches the places at which `parseHTTPHeader` splits into `parse`, `HTTP` and `Header`. */
const CASE_CHANGE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const NOT_ASCII = /\P{ASCII}/u;
const MAX_LENGTH = 2 * LIMITS.memoryBytes;
/**
 * Short words are cached, since most recur. V8 keeps a longer one as a view of its text, which would then stay in
 * memory too.
 */
const CACHE_LIMITS = { most: 20_000, length: 12 };
const knownUnits = new Map<string, Unit>();
const segmenter = new Intl.Segmenter('und', { granularity: 'word' });

/** Splits a text into units. Memories and queries both go through this, so that their terms match. */
export function analyse(text: string): Unit[] {
  const isAscii = !NOT_ASCII.test(text);
  const folded = isAscii ? text.slice(0, MAX_LENGTH) : foldLatin(foldAccents(text)).replace(UNSPACED_RUN, ' $& ');
  const units: Unit[] = [];
  for (const { 0: token, index } of folded.matchAll(UNIT)) {
    // The A of "Queue A" is a name, not an article.
    const isName = token === 'A' && /[\p{L}\p{N}] $/u.test(folded.slice(Math.max(0, index - 2), index));
    const unit = isName ? nameUnit(token) : (knownUnits.get(token) ?? unitOf(token));
    if (unit.parts.length + unit.wholes.length > 0) units.push(unit);
  }
  return units;
}

function unitOf(token: string): Unit {
  // IT and US are names too.
  const unit = UNSPACED.test(token)
    ? unspacedUnit(token)
    : /^[A-Z]{2}$/.test(token)
      ? nameUnit(token)
      : spacedUnit(token);
  if (knownUnits.size >= CACHE_LIMITS.most) knownUnits.clear();
  if (token.length <= CACHE_LIMITS.length) knownUnits.set(token, unit);
  return unit;
}

const nameUnit = (token: string): Unit => ({ surface: foldCase(token), parts: [foldCase(token)], wholes: [] });

export function termsOfUnits(units: Unit[]): string[] {
  return units.flatMap((unit) => [...unit.parts, ...unit.wholes]);
}

export function termsOf(text: string): string[] {
  return [...termsOfUnits(analyse(text)), ...dateTerms(text)];
}

/**
 * Returns the share of the query's units that these terms hold. A path or identifier counts in full if any joined form
 * does.
 */
export function coverage(query: Unit[], terms: Pick<ReadonlySet<string>, 'has'>): number {
  const covered = query.map(({ parts, wholes }) =>
    wholes.some((whole) => terms.has(whole)) ? 1 : parts.filter((part) => terms.has(part)).length / (parts.length || 1),
  );
  return covered.reduce((sum, share) => sum + share, 0) / (query.length || 1);
}

/**
 * Removes accents. The work is bounded, because normalising sorts each run of marks, and can turn one letter into
 * eighteen.
 */
function foldAccents(text: string): string {
  return text
    .replace(/(\p{M}{30})\p{M}+/gu, '$1')
    .normalize('NFKD')
    .slice(0, MAX_LENGTH)
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC')
    .replace(/[’ʼ]/g, "'");
}

function spacedUnit(token: string): Unit {
  const segments = token
    .replace(/'s$/i, '')
    .replaceAll("'", '')
    .split(/[/\\]+/);
  const parts: string[] = [];
  const wholes: string[] = [];
  for (const segment of segments) {
    const names = segment.split(/\.+|::/);
    for (const name of names) {
      const words = name.split(/[_-]+/).flatMap((piece) => piece.split(CASE_CHANGE));
      for (const word of words) parts.push(word);
      // This makes max_stale_secs, maxStaleSecs and maxstalesecs the same term.
      if (words.length > 1) wholes.push(termOf(foldCase(words.join(''))));
    }
    if (names.length > 1) wholes.push(foldCase(segment).slice(0, TERM_LENGTH));
  }
  // Every suffix of a path is indexed, so that the path is found from any root.
  for (let depth = 2; depth <= Math.min(segments.length, PATH_DEPTH); depth++) {
    wholes.push(foldCase(segments.slice(-depth).join('/')).slice(0, TERM_LENGTH));
  }
  const meaningful = parts.map(foldCase).filter((word) => word && !STOP_WORDS.has(word));
  return {
    surface: foldCase(segments.join('/')),
    parts: meaningful.map(termOf),
    wholes: wholes.map((whole) => whole.toWellFormed()),
  };
}

/** The segmenter cuts the same letters differently in different sentences, so pairs of letters are indexed too. */
function unspacedUnit(run: string): Unit {
  const letters = [...run];
  const pairs = letters.slice(1).map((letter, index) => letters[index] + letter);
  const words = Array.from(segmenter.segment(run), ({ segment }) => segment.slice(0, TERM_LENGTH).toWellFormed());
  return { surface: run, parts: [...new Set([...words, ...pairs])], wholes: [] };
}

function foldCase(word: string): string {
  return word.toLowerCase().replaceAll('ς', 'σ');
}

export function termOf(word: string): string {
  const term = word.slice(0, TERM_LENGTH).toWellFormed();
  return /^[a-z]+$/.test(term) ? stem(term) : term;
}
