import { squeezed } from '#contracts/text';

// Reads the rules in a memory, as people write them. What names no code cannot be checked here, and is left out.

const LONGEST_TEXT = 20_000;
const LONGEST_SENTENCE = 500;

export interface Term {
  text: string;
  /** A word such as `moment`, which may as well be English. */
  isPlain: boolean;
}

interface Common {
  sentence: string;
  /** Paths, modules or `tests`. Empty for everywhere. */
  within: string[];
  outside: string[];
  /** It has an exception that only a reader can judge, or is advice. */
  isSoft: boolean;
}

export type Rule =
  | (Common & { kind: 'ban'; term: Term; hasAlternative: boolean; condition: string })
  | (Common & { kind: 'boundary'; target: string });

// Code spans are masked as §0, §1 and so on, so that their words and stops are not read as the sentence's.
const NAME = String.raw`(?:§\d+|[\w@#$.][\w@$./*:-]{0,80}(?:\(\))?)`;
const ARTICLE = String.raw`(?:(?:the|a|an|new|any|raw|bare|plain|direct) (?!(?:in|type|for|or)\b)){0,2}`;
const NOUN = String.raw`(?: (?:file|layer|module|package|folder|directory|library|code|service|function|method|type|keyword|syntax|statement|call|comment|macro|crate)s?)?`;
const ITEM = `${ARTICLE}${NAME}${NOUN}`;
const LIST = `(${ITEM}(?:(?:,? (?:or|and|nor|/)|,(?! (?:use|prefer|always|call|it|we|which|because|since|but|so|except|unless|only|not|never)\\b)) ${ITEM}){0,8})`;
const NOT = String.raw`(?:never|(?:must|should|may|shall|do|does|can|will) ?(?:not|never)|(?:mustn|shouldn|don|doesn|can)'t|(?:is|are) not allowed to)(?: ever| directly)?`;
const IMPORT = String.raw`(?:imports?|depends? on|requires?|reach(?:es)? into)(?: anything| code| directly)?(?: from)?`;
const pattern = (source: string): RegExp => new RegExp(source, 'gi');

const BOUNDARY = pattern(`(?:^|[:;,] |\\b(?:in|under) )${LIST} ${NOT} ${IMPORT} ${LIST}`);
const NO_IMPORT = pattern(
  `(?:^|[:;,] )(?:(?:we|you|please) )?(?:${NOT} ${IMPORT}|no imports (?:from|of)) ${LIST}(?: (?:from|into) ${LIST})?`,
);
const NOT_IMPORTED = pattern(`^${LIST} ${NOT} be imported (?:by|from|in|into) ${LIST}`);
const ONLY_IMPORTER = pattern(`\\bonly ${LIST} (?:may |can |should |is allowed to )?${IMPORT} ${LIST}`);
const BANS = [
  `\\b${NOT} (?:use|call|add|write|introduce|commit|leave|throw|raise|run)(?: new)? ${LIST}`,
  `\\b(?:avoid|stop)(?: using| calling| adding)?(?: new)? ${LIST}`,
  `\\b(?:use|prefer|call)\\b[^;]{1,120}? (?:instead of|rather than)(?: using| calling)? ${LIST}`,
  `\\bprefer\\b[^;]{1,80}? (?:over|to) ${LIST}`,
  `\\b(?:use|prefer)\\b[^;]{1,80}?(?:, | \\(| and )(?:not|never) ${LIST}`,
  `^instead of(?: using)? ${LIST}`,
  `^(?:no|never|forbidden:?|banned:?) ${LIST}`,
  `^${LIST} (?:(?:is|are) (?:forbidden|banned|prohibited|not allowed)|${NOT} be (?:used|called))`,
].map(pattern);
const WITHIN = pattern(`\\b(?:in|inside|within|under) (?:\\w+ (?=§))?${LIST}`);
const OUTSIDE = pattern(
  `\\b(?:outside(?: of)?|(?:except|unless|other than|only|fine|allowed|ok) (?:in|for|inside|under)) ${LIST}`,
);
/** After a plain word, anything else would make it part of a phrase: "never use floating point". */
const PHRASE_ENDS =
  /^(?:$|[.,;:!)]| [-–—(]| (?:in|inside|for|when|to|here|anywhere|directly|because|since|as|outside|except|unless|instead|on|at|is|are|must|should)\b)/i;
const ENGLISH =
  /^(?:it|its|this|that|them|these|those|one|both|we|you|they|more|other|others|anything|code|files?|tests?|use|not|if|in|for|and|or|to|with|as|is|the|a|changes?|data|exceptions?|errors?|comments?|e\.g|i\.e)$/i;

export function rulesIn(text: string): Rule[] {
  return sentencesOf(text).flatMap(({ sentence, heading, masked, spans }) => {
    const termsOf = (list = ''): Term[] =>
      list
        .split(/,? (?:or|and|nor|\/) |, /i)
        .flatMap((item) => {
          const name = new RegExp(`^${ARTICLE}(${NAME})`, 'i').exec(item)?.[1]?.replace(/[.:]+$/, '') ?? '';
          if (name.startsWith('§')) return { text: spans[Number(name.slice(1))] ?? '', isPlain: false };
          return { text: name, isPlain: !/[._/(@]|[a-z][A-Z]/.test(name) };
        })
        .filter(({ text }) => text.length > 1);
    const namesOf = (list?: string): string[] => termsOf(list).map(({ text }) => text);
    const placesOf = (pattern: RegExp, text: string): string[] =>
      [...text.matchAll(pattern)]
        .flatMap(([, list]) => namesOf(list))
        .filter((name) => /\/|\.\w{1,4}$|^(?:tests?|production|library|source)$/i.test(name));

    const outside = placesOf(OUTSIDE, masked);
    const within = placesOf(WITHIN, masked.replace(OUTSIDE, ''));
    if (
      within.length + outside.length === 0 &&
      /\btest(?:s|ing)?\b/i.test(`${heading} ${/^[^:]{0,30}:/.exec(masked)?.[0]}`)
    )
      within.push('tests');
    const isSoft =
      /\b(?:avoid|prefer|possible|generally|usually)\b/i.test(masked) ||
      (outside.length === 0 && /\b(?:unless|except|without)\b/i.test(masked));
    const common = { sentence, within, outside, isSoft };
    const boundaries = (targets: string | undefined, changes: Partial<Common>): Rule[] =>
      namesOf(targets)
        .filter((name) => !ENGLISH.test(name))
        .map((target) => ({ ...common, ...changes, kind: 'boundary', target }));
    const from = (list?: string): Partial<Common> => {
      const names = namesOf(list).filter((name) => !/^(?:we|you|code|it|this|please)$/i.test(name));
      return names.length > 0 ? { within: names } : {};
    };

    const found = [
      ...[...masked.matchAll(BOUNDARY)].flatMap(([, a, b]) => boundaries(b, from(a))),
      ...[...masked.matchAll(NO_IMPORT)].flatMap((match) => {
        const rest = masked.slice(match.index + match[0].length);
        return boundaries(match[1], from(match[2] ?? [...rest.replace(OUTSIDE, '').matchAll(WITHIN)][0]?.[1]));
      }),
      ...[...masked.matchAll(NOT_IMPORTED)].flatMap(([, b, a]) => boundaries(b, from(a))),
      ...[...masked.matchAll(ONLY_IMPORTER)].flatMap(([, a, b]) => boundaries(b, { within: [], outside: namesOf(a) })),
    ];
    const hasAlternative = /instead|rather than|prefer|(?:^|[;,:–—-] |always |only )use /i.test(masked);
    for (const match of BANS.flatMap((ban) => [...masked.matchAll(ban)])) {
      const [before, after] = [masked.slice(0, match.index), masked.slice(match.index + match[0].length)];
      // "It does not call `close()`" describes, and "to avoid `KeyError`" explains.
      if (/^does/i.test(match[0]) || (/^(?:avoid|stop)/i.test(match[0]) && /\b(?:to|and|will|can) $/i.test(before)))
        continue;
      const subject = new RegExp(`(?:^|[:;,] )${LIST} $`, 'i').exec(before)?.[1];
      const scope = namesOf(subject).filter((name) => /\/|^tests?$/i.test(name));
      const condition =
        /\b(?:when|for|to|with|on|in|inside)\b[^;,:(]{1,80}/i.exec(
          after.replace(OUTSIDE, '').split(/[;,:(–—]/)[0]!,
        )?.[0] ?? '';
      const terms = termsOf(match[1]);
      for (const term of terms) {
        const isWhole =
          PHRASE_ENDS.test(after) ||
          match[0].endsWith('.') ||
          (!term.isPlain && !/^ (?:prefix|suffix|without|with)/.test(after));
        if (!isWhole || ENGLISH.test(term.text)) continue;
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
    .split(/\n(?=[ \t]*(?:\n|[-*+] |\d+\. |#+ |\|))|(?<=[.`])\n|\n(?=[A-Z][a-z]+ )/);
  let heading = '';
  return blocks.flatMap((block) => {
    const line = squeezed(block);
    if (/^#+ /.test(line)) heading = line;
    const spans: string[] = [];
    return line
      .replaceAll('§', '')
      .replace(/`([^`]+)`/g, (_, span: string) => `§${spans.push(span) - 1}`)
      .replace(/^(?:[-*+]|\d+\.|#+) |\*\*(?=\w)|(?<=[\w.:)])\*\*/g, '')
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
