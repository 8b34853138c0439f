import { anyOf } from '#contracts/patterns';
import type { IssueText } from './issue-text.ts';
import { countsOf, termsIn, wordsIn } from './terms.ts';

const MAX_TERMS = 300;
const MAX_NAMES = 200;
const MAX_PLACES = 200;
const MAX_PHRASES = 30;
const PHRASE_WORDS = 4;
const TITLE_WEIGHT = 3;

export const STACK_FRAME = anyOf([
  ['Python', '  File "shop/tax.py", line 3', /^\s*File "|^\s*File \S+:\d+/],
  ['pytest and notebooks', 'shop/tax.py:3: in round_tax', /\.\w{1,5}(?::\d+:? in | in \w)/],
  ['JavaScript, Java and C#', '    at round (tax.js:3:9)', /^\s*at /],
  ['GDB and PHP', '#0 round_tax()', /^\s*#\d+ /],
  ['Ruby', '  from tax.rb:3:in `round`', /^\s*from \S+:\d+:in /],
  ['Go', '  shop/tax.go:3 +0x1d', /\.\w{1,5}:\d+ \+0x/],
]);
const PYTHON_TRACE = /most recent call last|\.py:\d+: in /;

/** The ways in which a sentence marks a word as code. */
export const MARKED_AS_CODE = anyOf(
  [
    ['a code span', 'See `total`', /`[^`\n]{1,200}`/],
    ['a call', 'See total()', /\b\w{2,80}(?=\()/],
    ['a member', 'See cart.total', /(?<=\w\.)\w{2,80}/],
    ['a capital inside a sentence', 'See the Cart class', /(?<=[a-z,] )[A-Z]\w{2,80}/],
  ],
  'g',
);
/** An identifier such as `roundTotal` or `round_total` needs no such mark. */
const LOOKS_LIKE_CODE = /[a-z\d][A-Z]|\w_|_\w/;
/** Matches `src/cart.ts`, `shop.mail.queue` and `cart::total`, but single words too. */
const PATH_OR_MODULE = /[\w@./\\-]+(?:::[\w]+)*/g;

export const QUOTED_MESSAGE = anyOf(
  [
    ['after a level', 'error: nothing is left', /(?<=(?:error|exception|warning|panic|fatal): ).{12,200}/],
    ['in quotes', 'It says "nothing is left here"', /(?<=["'`“])[^"'`”\n]{16,200}(?=["'`”])/],
  ],
  'gi',
);

/** A path or a module, as the issue writes it. */
export interface Place {
  parts: string[];
  /** In a stack trace, this counts the frames between this one and the one that failed. */
  depth?: number;
}

/** What an issue gives a search to go on. The numbers are weights. */
export interface Clues {
  terms: Map<string, number>;
  /** What may be a function, type or constant. */
  names: Map<string, number>;
  /** Those of the names that are written as code. */
  codeNames: Set<string>;
  /** The title's terms, or all if it has none. */
  subject: string[];
  places: Place[];
  /** Runs of words from messages, which the code may hold letter for letter. */
  phrases: string[];
}

export function cluesIn({ title, prose, code }: IssueText): Clues {
  const terms = new Map<string, number>();
  const raise = (weights: Map<string, number>, key: string, by: number) =>
    weights.set(key, (weights.get(key) ?? 0) + by);
  const inTitle = [...new Set(termsIn(title))];
  for (const term of inTitle) raise(terms, term, TITLE_WEIGHT);
  for (const [term, count] of countsOf(termsIn(prose))) raise(terms, term, 1 + Math.log(count) / 2);
  for (const [term, count] of countsOf(termsIn(code))) raise(terms, term, (1 + Math.log(count) / 2) / 2);

  const names = new Map<string, number>();
  for (const name of new Set(wordsIn(title))) raise(names, name, 1);
  for (const name of namesIn(title)) raise(names, name, 2);
  for (const name of namesIn(prose)) raise(names, name, 1.5);
  for (const name of new Set(wordsIn(code))) raise(names, name, 0.5);

  const text = [title, prose, code].join('\n');
  return {
    terms: heaviest(terms, MAX_TERMS),
    names: heaviest(names, MAX_NAMES),
    codeNames: new Set([...namesIn(`${title}\n${prose}`), ...wordsIn(code)]),
    subject: inTitle.length > 0 ? inTitle : [...terms.keys()],
    places: placesIn(text),
    phrases: phrasesIn(text),
  };
}

const heaviest = (weights: Map<string, number>, most: number): Map<string, number> =>
  new Map([...weights].sort(([, a], [, b]) => b - a).slice(0, most));

/** The words of a sentence that are written as code. */
export function namesIn(prose: string): Set<string> {
  const marked = prose.match(MARKED_AS_CODE) ?? [];
  return new Set([...marked.flatMap(wordsIn), ...wordsIn(prose).filter((word) => LOOKS_LIKE_CODE.test(word))]);
}

function placesIn(text: string): Place[] {
  const places = new Map<string, Place>();
  const frames: Place[] = [];
  for (const line of text.split('\n')) {
    const isFrame = STACK_FRAME.test(line.slice(0, 500));
    for (const written of line.match(PATH_OR_MODULE) ?? []) {
      const parts = written.split(/[./\\]|::/).filter(Boolean);
      if (parts.length < 2 || written.length > 500) continue;
      if (isFrame) frames.push({ parts, depth: frames.length });
      else places.set(written, { parts });
    }
  }
  // Python prints the frame that failed last, and most others print it first.
  if (PYTHON_TRACE.test(text)) frames.reverse();
  return [...frames.slice(0, MAX_PLACES).map(({ parts }, depth) => ({ parts, depth })), ...places.values()].slice(
    0,
    2 * MAX_PLACES,
  );
}

function phrasesIn(text: string): string[] {
  const messages = text.match(QUOTED_MESSAGE) ?? [];
  const phrases = messages.flatMap((message) =>
    (message.match(/[\p{L} ]+/gu) ?? []).flatMap((run) => {
      const words = run.trim().split(/ +/);
      return words.slice(PHRASE_WORDS - 1).map((_, at) => words.slice(at, at + PHRASE_WORDS).join(' '));
    }),
  );
  return [...new Set(phrases)].slice(0, MAX_PHRASES);
}
