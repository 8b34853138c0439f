/** Finds the secrets that only their name gives away: reads a name, what leads to its value, and the value. */
import { LINKS, syntaxOf, type Link } from './secret-links.ts';
import { kindOfName, NAME_HINT, type NameKind } from './secret-names.ts';
import { isMessage, isPlaceholder, isRandom, JUDGED_LENGTH, type Range } from './secret-values.ts';
import { isSecret, type Assignment } from './secret-verdict.ts';

/** From a hint such as "pass", this reads on to the end of the name, as in `DB_PASSWORD_PROD`. */
const NAME_REST = /(?:\w|[.-](?=\w)){0,60}/y;
/** From the same hint, this captures the start of the name: the `DB_`. */
const NAME_START = /(?<=((?:\w[\w.-]{0,60})?))/y;
/**
 * In a prompt the name is usually followed by plain words, as in "the token expires". Stopping there saves compiling
 * the other patterns.
 */
const ONLY_WORDS = / (?!(?:is|was|to|for|of|on|or|value|string)\b)[a-z]{1,15}[.,?!]?(?:\s|$)|[.?!](?:\s|$)|$/y;
const LONGEST_NAME = 80;

export function* assignedRanges(text: string): Generator<Range> {
  let position = 0;
  for (const { index } of text.matchAll(NAME_HINT)) {
    if (index < position) continue;
    const start = index - matchAt(NAME_START, text, index)![1]!.length;
    const end = index + matchAt(NAME_REST, text, index)![0].length;
    position = end;
    const range = end - start <= LONGEST_NAME ? secretAfter(text, start, end) : undefined;
    if (!range) continue;
    position = range[1];
    yield range;
  }
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** The line up to this place, or as much of it as is judged. */
function lineBefore(text: string, index: number): string {
  const before = text.slice(Math.max(0, index - JUDGED_LENGTH), index);
  return before.slice(before.lastIndexOf('\n') + 1);
}

function secretAfter(text: string, nameStart: number, nameEnd: number): Range | undefined {
  const before = lineBefore(text, nameStart);
  // After a flag, `ENV` or `setx`, even a plain word is a value.
  const takesBareWord = /(?:-|ENV |set\w{0,3} )$/.test(before);
  if (!takesBareWord && matchAt(ONLY_WORDS, text, nameEnd)) return undefined;
  const name = text.slice(nameStart, nameEnd);
  // In prose a name may be two words: "API key".
  const kind = kindOfName(/^key$/i.test(name) ? `${/\w{0,12} $/.exec(before)?.[0] ?? ''}key` : name);
  const link = kind && linkAt(text, nameEnd);
  if (!link) return undefined;
  const start = nameEnd + link.sign.length;
  if (isNoAssignment(before, name, link.sign, text[start])) return undefined;

  const block = /:\s*$/.test(link.sign) ? blockAt(text, start, before.length, kind) : undefined;
  if (block) return block;
  const found = valueAt(text, start);
  if (!found || (found.isOnNextLine && !continuesLine(found, link.sign))) return undefined;
  const { isQuoted, rest } = found;
  const syntax = link.syntax ?? syntaxOf(before, name, link.sign, rest);
  const assignment = { name, kind, syntax, value: found.text.slice(0, JUDGED_LENGTH), isQuoted, rest };
  return passphraseAt(text, found.start, assignment) ?? (isSecret(assignment) ? rangeOf(text, found) : undefined);
}

function linkAt(text: string, index: number): (Pick<Link, 'syntax'> & { sign: string }) | undefined {
  for (const { pattern, syntax } of LINKS) {
    const match = matchAt(pattern, text, index);
    if (match) return { sign: match[0], syntax };
  }
  return undefined;
}

function isNoAssignment(before: string, name: string, sign: string, next?: string): boolean {
  // `$PWD:/app` reads a variable, and `//token:x@host` or `secret:name` in an ARN is part of a longer word.
  if (sign === ':') return /(?:\$|:|\/\/)$/.test(before);
  // In `"PWD=" + dir` the quote ends the name's string.
  if (sign === '=') return /["']$/.test(before) && next === before.at(-1);
  // The verb "pass", and a file such as `/etc/passwd`.
  return sign === ' ' && ((/^pass$/i.test(name) && !before.endsWith('-')) || before.endsWith('/etc/'));
}

/**
 * Whether a value on the next line belongs to the name. More often that line is the next setting, or the next word of a
 * list.
 */
const continuesLine = ({ text, isQuoted }: Value, sign: string): boolean =>
  isQuoted ? /[:=]/.test(sign) : isRandom(text) && !/^\w+(?:=[^=]|:)/.test(text);

interface Value {
  start: number;
  /** The value without its quotes. An unquoted value is read only as far as it is judged. */
  text: string;
  isQuoted: boolean;
  isOnNextLine: boolean;
  /** What follows it on its line. */
  rest: string;
}

/** A value may stand alone on the next line, or in a code fence there. */
const NEXT_LINE = /(?:\r?\n){1,2}(?:```\w{0,20}\r?\n)?[ \t]{0,60}(?=\S{1,5000}\r?(?:\n|$))/y;
/** Each pattern captures the opening, its quote and the text inside. */
const QUOTED = [
  // Plain quotes, perhaps after a prefix: `"…"`, `b'…'`.
  /([bfruN@]?("""|["'`]))((?:\\.|[^\n\\]){0,5000}?)\2/y,
  // Quotes inside a JSON string: `\"…\"`.
  /(\\(["']))([^\n]{0,5000}?)\\\2/y,
  // Typographic quotes: “…”.
  /(([“‘]))([^\n“‘”’]{0,200})[”’]/y,
];
/**
 * An unquoted value ends at a space, a closing quote, tag or link, an escaped line end, or the next pair of a query or
 * connection string.
 */
const UNQUOTED = /(?:(?!["'`](?![a-z\d])|\\["'nr]|<\/|\]\]>|\]\((?:http|[#./])|[&;,][A-Za-z][\w. ]{0,30}=)\S){1,200}/iy;
/** The punctuation after a value belongs to the sentence or the code around it. */
const TRAILING_PUNCTUATION = /[,;.:)}]{1,4}$/;

function valueAt(text: string, from: number): Value | undefined {
  let start = from + (matchAt(NEXT_LINE, text, from)?.[0].length ?? 0);
  const isOnNextLine = start > from;
  const restAt = (index: number): string => matchAt(/[^\r\n]{0,80}/y, text, index)![0];
  for (const pattern of QUOTED) {
    const [whole, opening = '', , inside = ''] = matchAt(pattern, text, start) ?? [];
    if (whole)
      return {
        start: start + opening.length,
        text: inside,
        isQuoted: true,
        isOnNextLine,
        rest: restAt(start + whole.length),
      };
  }
  // A quote that never closes, as in a line that was cut short.
  if (text[start] === '"' || text[start] === "'") start++;
  const bare = matchAt(UNQUOTED, text, start)?.[0];
  if (!bare) return undefined;
  const value = bare.length < JUDGED_LENGTH && !/^[$#]?\{/.test(bare) ? bare.replace(TRAILING_PUNCTUATION, '') : bare;
  return { start, text: value, isQuoted: false, isOnNextLine, rest: restAt(start + value.length) };
}

function rangeOf(text: string, { start, text: value, isQuoted }: Value): Range {
  let end = start + value.length;
  if (!isQuoted && value.length === JUDGED_LENGTH) end += matchAt(/[^\s"'`]*/y, text, end)![0].length;
  return [start, end];
}

/** Unquoted words to the end of the line: a passphrase, or an app password in its groups of four. */
function passphraseAt(text: string, start: number, { kind, syntax, isQuoted }: Assignment): Range | undefined {
  if (isQuoted || kind !== 'password') return undefined;
  const words = matchAt(/[a-z]{3,20}(?: [a-z]{3,20}){3,11}(?=\r?\n|$)/y, text, start)?.[0];
  if (!words || isMessage(words)) return undefined;
  const isAlone = syntax === 'literal' || /^[\s-]*[\w.-]+ ?[:=] ?$/.test(lineBefore(text, start));
  return isAlone ? [start, start + words.length] : undefined;
}

/** Matches the `|` or `>-` that opens a YAML block, and captures the indentation and the start of its first line. */
const BLOCK_START = /[|>][+-]?\d?[+-]?[ \t]{0,20}\r?\n(?<indent>[+-]?[ \t]{1,200})(?=(?<first>\S[^\r\n]{0,199}))/y;

/** A YAML block scalar: the lines after `|` or `>` that are indented further than the name at `column`. */
function blockAt(text: string, from: number, column: number, kind: NameKind): Range | undefined {
  const header = matchAt(BLOCK_START, text, from);
  const { indent = '', first = '' } = header?.groups ?? {};
  if (!header || indent.length <= column || isPlaceholder(first) || isMessage(first)) return undefined;
  if (kind !== 'password' && kind !== 'secret' && !isRandom(first)) return undefined;
  const start = from + header[0].length;
  let end = start;
  for (;;) {
    end += matchAt(/[^\r\n]*/y, text, end)![0].length;
    const gap = matchAt(/(?:\r?\n){1,3}/y, text, end)?.[0];
    if (!gap || !text.startsWith(indent, end + gap.length)) return [start, end];
    end += gap.length;
  }
}
