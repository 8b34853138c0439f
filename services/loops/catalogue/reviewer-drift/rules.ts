import { anyOf, type NamedPattern } from '#contracts/patterns';
import { collapseWhitespace } from '#contracts/text';

// Reads the rules in a memory, as people write them. A rule that names no code cannot be checked here, and is left out.

const LONGEST_TEXT = 20_000;
const LONGEST_SENTENCE = 500;

export interface Term {
  text: string;
  /** True for a word such as `moment`, which could also be ordinary English. */
  isPlain: boolean;
}

interface Common {
  sentence: string;
  /** The paths, modules or `tests` where the rule holds. If empty, it holds everywhere. */
  within: string[];
  outside: string[];
  /** True if the rule is advice, or has an exception that only a reader can judge. */
  isSoft: boolean;
}

export type Rule =
  | (Common & { kind: 'ban'; term: Term; hasAlternative: boolean; condition: string })
  | (Common & { kind: 'boundary'; target: string });

// The patterns read a sentence whose code spans are masked as §0, §1 and so on, so that the words and full stops in a
// span are not taken for the sentence's own. They are built from these pieces.

/** A masked span, or a bare name such as `console.log`, `src/db` or `sleep()`. */
const NAME = String.raw`(?:§\d+|[\w@#$.][\w@$./*:-]{0,80}(?:\(\))?)`;
/** What may stand before a name: "the", "any raw". */
const ARTICLE = String.raw`(?:(?:the|a|an|new|any|raw|bare|plain|direct) (?!(?:in|type|for|or)\b)){0,2}`;
/** What may stand after a name: the "layer" of "the db layer". */
const NOUN = String.raw`(?: (?:file|layer|module|package|folder|directory|library|code|service|function|method|type|keyword|syntax|statement|call|comment|macro|crate)s?)?`;
const ITEM = `${ARTICLE}${NAME}${NOUN}`;
/** After a comma, these words begin a new clause and not the list's next item. */
const NEW_CLAUSE = String.raw` (?:use|prefer|always|call|it|we|which|because|since|but|so|except|unless|only|not|never)\b`;
/** Captures one or more items: "eval, exec or the pickle module". */
const LIST = `(${ITEM}(?:(?:,? (?:or|and|nor|/)|,(?!${NEW_CLAUSE})) ${ITEM}){0,8})`;
/** A prohibition: "never", "must not", "don't ever". */
const NOT = String.raw`(?:never|(?:must|should|may|shall|do|does|can|will) ?(?:not|never)|(?:mustn|shouldn|don|doesn|can)'t|(?:is|are) not allowed to)(?: ever| directly)?`;
/** A verb for a dependency: "import from", "depends on". */
const IMPORT = String.raw`(?:imports?|depends? on|requires?|reach(?:es)? into)(?: anything| code| directly)?(?: from)?`;
const pattern = (source: string): RegExp => new RegExp(source, 'gi');

/** Captures the importer and its target in "src/ui must not import src/db". */
const MUST_NOT_IMPORT = pattern(`(?:^|[:;,] |\\b(?:in|under) )${LIST} ${NOT} ${IMPORT} ${LIST}`);
/** Captures the target, and the importer if there is one, in "Do not import src/db from src/ui". */
const DO_NOT_IMPORT = pattern(
  `(?:^|[:;,] )(?:(?:we|you|please) )?(?:${NOT} ${IMPORT}|no imports (?:from|of)) ${LIST}(?: (?:from|into) ${LIST})?`,
);
/** Captures the target and the importer in "src/db must not be imported by src/ui". */
const MUST_NOT_BE_IMPORTED = pattern(`^${LIST} ${NOT} be imported (?:by|from|in|into) ${LIST}`);
/** Captures the importer and its target in "Only src/store may import pg". */
const ONLY_IMPORTER = pattern(`\\bonly ${LIST} (?:may |can |should |is allowed to )?${IMPORT} ${LIST}`);

/** The ways to forbid a name. Each pattern captures the list of what is forbidden. */
export const BANS: NamedPattern[] = [
  [
    'never use X',
    'Do not call eval',
    pattern(`\\b${NOT} (?:use|call|add|write|introduce|commit|leave|throw|raise|run)(?: new)? ${LIST}`),
  ],
  ['avoid X', 'Stop using moment', pattern(`\\b(?:avoid|stop)(?: using| calling| adding)?(?: new)? ${LIST}`)],
  [
    'use Y instead of X',
    'Use dayjs rather than moment',
    pattern(`\\b(?:use|prefer|call)\\b[^;]{1,120}? (?:instead of|rather than)(?: using| calling)? ${LIST}`),
  ],
  ['prefer Y to X', 'Prefer pathlib over os.path', pattern(`\\bprefer\\b[^;]{1,80}? (?:over|to) ${LIST}`)],
  [
    'use Y, not X',
    'Use uv, never pip',
    pattern(`\\b(?:use|prefer)\\b[^;]{1,80}?(?:, | \\(| and )(?:not|never) ${LIST}`),
  ],
  ['instead of X, use Y', 'Instead of print, use the logger', pattern(`^instead of(?: using)? ${LIST}`)],
  ['no X', 'No console.log', pattern(`^(?:no|never|forbidden:?|banned:?) ${LIST}`)],
  [
    'X is forbidden',
    'eval must not be used',
    pattern(`^${LIST} (?:(?:is|are) (?:forbidden|banned|prohibited|not allowed)|${NOT} be (?:used|called))`),
  ],
];

/** Captures where a rule holds: "in tests". */
const WITHIN = pattern(`\\b(?:in|inside|within|under) (?:\\w+ (?=§))?${LIST}`);
/** Captures where a rule does not hold: "outside src/http", "except in tests". */
const OUTSIDE = pattern(
  `\\b(?:outside(?: of)?|(?:except|unless|other than|only|fine|allowed|ok) (?:in|for|inside|under)) ${LIST}`,
);
/** Of the names after "in" or "outside", only these are places: `src/db`, `index.ts`, "tests". */
const PLACE = /\/|\.\w{1,4}$|^(?:tests?|production|library|source)$/i;
/** Captures the subject before a ban: the "Tests" of "Tests must not call fetch". */
const SUBJECT = new RegExp(`(?:^|[:;,] )${LIST} $`, 'i');
/** Captures the name in one item of a list. */
const NAME_IN_ITEM = new RegExp(`^${ARTICLE}(${NAME})`, 'i');
/** What narrows a ban: the "for money" of "Never use floats for money". */
const CONDITION = /\b(?:when|for|to|with|on|in|inside)\b[^;,:(]{1,80}/i;
/** These words make a rule advice. */
const ADVICE = /\b(?:avoid|prefer|possible|generally|usually)\b/i;
const EXCEPTION = /\b(?:unless|except|without)\b/i;
/** The sentence also says what to use: "Never use print; use the logger". */
const ALTERNATIVE = /instead|rather than|prefer|(?:^|[;,:–—-] |always |only )use /i;
/** Unless one of these follows a plain word, the word is part of a phrase, as in "never use floating point". */
const PHRASE_ENDS =
  /^(?:$|[.,;:!)]| [-–—(]| (?:in|inside|for|when|to|here|anywhere|directly|because|since|as|outside|except|unless|instead|on|at|is|are|must|should)\b)/i;
/** These words can stand where a name would, as in "never use it", and name no code. */
const NOT_A_NAME =
  /^(?:it|its|this|that|them|these|those|one|both|we|you|they|more|other|others|anything|code|files?|tests?|use|not|if|in|for|and|or|to|with|as|is|the|a|changes?|data|exceptions?|errors?|comments?|e\.g|i\.e)$/i;

/** Where one block of Markdown ends and the next begins. */
export const BLOCK_END = anyOf([
  ['before a blank line, an item, a heading or a row', 'Rules\n- No eval', /\n(?=[ \t]*(?:\n|[-*+] |\d+\. |#+ |\|))/],
  ['after a line that ends a sentence', 'No eval.\nno exec', /(?<=[.`])\n/],
  ['before a line that begins a sentence', 'No eval\nAvoid exec', /\n(?=[A-Z][a-z]+ )/],
]);
/** A block's bullet, number or heading mark, and the stars around bold text. */
const MARKUP = /^(?:[-*+]|\d+\.|#+) |\*\*(?=\w)|(?<=[\w.:)])\*\*/g;

export function rulesIn(text: string): Rule[] {
  return sentencesOf(text).flatMap(({ sentence, heading, masked, spans }) => {
    const termsOf = (list = ''): Term[] =>
      list
        .split(/,? (?:or|and|nor|\/) |, /i)
        .flatMap((item) => {
          const name = NAME_IN_ITEM.exec(item)?.[1]?.replace(/[.:]+$/, '') ?? '';
          if (name.startsWith('§')) return { text: spans[Number(name.slice(1))] ?? '', isPlain: false };
          return { text: name, isPlain: !/[._/(@]|[a-z][A-Z]/.test(name) };
        })
        .filter(({ text }) => text.length > 1);
    const namesOf = (list?: string): string[] => termsOf(list).map(({ text }) => text);
    const placesOf = (pattern: RegExp, text: string): string[] =>
      [...text.matchAll(pattern)].flatMap(([, list]) => namesOf(list)).filter((name) => PLACE.test(name));

    const outside = placesOf(OUTSIDE, masked);
    const within = placesOf(WITHIN, masked.replace(OUTSIDE, ''));
    // A rule under a heading or a label such as "Testing:" is about tests.
    if (
      within.length + outside.length === 0 &&
      /\btest(?:s|ing)?\b/i.test(`${heading} ${/^[^:]{0,30}:/.exec(masked)?.[0]}`)
    )
      within.push('tests');
    const isSoft = ADVICE.test(masked) || (outside.length === 0 && EXCEPTION.test(masked));
    const common = { sentence, within, outside, isSoft };
    const boundaries = (targets: string | undefined, changes: Partial<Common>): Rule[] =>
      namesOf(targets)
        .filter((name) => !NOT_A_NAME.test(name))
        .map((target) => ({ ...common, ...changes, kind: 'boundary', target }));
    const from = (list?: string): Partial<Common> => {
      const names = namesOf(list).filter((name) => !/^(?:we|you|code|it|this|please)$/i.test(name));
      return names.length > 0 ? { within: names } : {};
    };

    const found = [
      ...[...masked.matchAll(MUST_NOT_IMPORT)].flatMap(([, a, b]) => boundaries(b, from(a))),
      ...[...masked.matchAll(DO_NOT_IMPORT)].flatMap((match) => {
        const rest = masked.slice(match.index + match[0].length);
        return boundaries(match[1], from(match[2] ?? [...rest.replace(OUTSIDE, '').matchAll(WITHIN)][0]?.[1]));
      }),
      ...[...masked.matchAll(MUST_NOT_BE_IMPORTED)].flatMap(([, b, a]) => boundaries(b, from(a))),
      ...[...masked.matchAll(ONLY_IMPORTER)].flatMap(([, a, b]) => boundaries(b, { within: [], outside: namesOf(a) })),
    ];
    const hasAlternative = ALTERNATIVE.test(masked);
    for (const match of BANS.flatMap(([, , ban]) => [...masked.matchAll(ban)])) {
      const [before, after] = [masked.slice(0, match.index), masked.slice(match.index + match[0].length)];
      // "It does not call `close()`" and "to avoid `KeyError`" describe code, and forbid nothing.
      if (/^does/i.test(match[0]) || (/^(?:avoid|stop)/i.test(match[0]) && /\b(?:to|and|will|can) $/i.test(before)))
        continue;
      const subject = SUBJECT.exec(before)?.[1];
      const scope = namesOf(subject).filter((name) => /\/|^tests?$/i.test(name));
      const condition = CONDITION.exec(after.replace(OUTSIDE, '').split(/[;,:(–—]/)[0]!)?.[0] ?? '';
      const terms = termsOf(match[1]);
      for (const term of terms) {
        const isWhole =
          PHRASE_ENDS.test(after) ||
          match[0].endsWith('.') ||
          (!term.isPlain && !/^ (?:prefix|suffix|without|with)/.test(after));
        if (!isWhole || NOT_A_NAME.test(term.text)) continue;
        const isPlace = within.length > 0 && /^(?:in|inside) /i.test(condition);
        found.push({
          ...common,
          within: scope.length > 0 ? scope : within,
          kind: 'ban',
          term,
          hasAlternative,
          condition: isPlace ? '' : condition.replace(/§(\d+)/g, (_, index) => spans[Number(index)] ?? ''),
        });
      }
    }
    return found;
  });
}

interface Sentence {
  sentence: string;
  heading: string;
  masked: string;
  spans: string[];
}

export function sentencesOf(text: string): Sentence[] {
  const blocks = text
    .slice(0, LONGEST_TEXT)
    .replace(/\r\n?/g, '\n')
    .replace(/```[^]*?(?:```|$)/g, '\n\n')
    .replace(/^#+ .*/gm, '$&\n')
    .split(BLOCK_END);
  let heading = '';
  return blocks.flatMap((block) => {
    const line = collapseWhitespace(block);
    if (/^#+ /.test(line)) heading = line;
    const spans: string[] = [];
    return line
      .replaceAll('§', '')
      .replace(/`([^`]+)`/g, (_, span: string) => `§${spans.push(span) - 1}`)
      .replace(MARKUP, '')
      .replaceAll('’', "'")
      .split(/(?<=[.!?])(?<!e\.g\.|i\.e\.) /)
      .filter((masked) => masked && masked.length <= LONGEST_SENTENCE)
      .map((masked) => ({
        masked,
        heading,
        spans,
        sentence: masked.replace(/§(\d+)/g, (_, index) => `\`${spans[Number(index)]}\``),
      }));
  });
}
