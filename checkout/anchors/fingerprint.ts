import { hashOf, type Code, type Lines, type Span } from './code.ts';

/** These many tokens of context are hashed on each side of a region. */
export const CONTEXT_WIDTHS = [3, 8, 24, 72, 216];
/** Context that matches at this many widths is taken to be more than chance. */
export const SIGNIFICANT_DEPTH = 2;
const SAMPLES = 16;
/** With fewer letters and digits than this, as in `return null;`, the same text elsewhere is a coincidence. */
const DISTINCTIVE_LETTERS = 16;
const INDENTATION_MATTERS = /\.(?:pyi?|ya?ml)$/i;

const KINDS = ['lines', 'text', 'blob', 'folder'] as const;
const COUNTS = [
  'length',
  'hash',
  'distinctive',
  'blankAbove',
  'blankBelow',
  'copies',
  'ordinal',
  'twinBefore',
  'twinAfter',
] as const;
const LISTS = ['samples', 'before', 'after', 'nesting'] as const;

/** A fingerprint holds only hashes and counts, so that the server never stores code. */
export interface Fingerprint {
  /** `text` is a whole text file, and `blob` is a binary or very large file. */
  kind: (typeof KINDS)[number];
  digest: string;
  /** The region's length in tokens. */
  length: number;
  /** The rolling hash that `Code.find` searches for. */
  hash: number;
  distinctive: number;
  /** These count the blank lines at the edges of the range. */
  blankAbove: number;
  blankBelow: number;
  /** These say how many copies of the text its file held, and which of them this was. */
  copies: number;
  ordinal: number;
  /** These say how many context widths any other copy shared with this one. */
  twinBefore: number;
  twinAfter: number;
  /**
   * Hashes of short, evenly spaced runs of tokens, which identify the region after an edit. A folder hashes file names.
   */
  samples: number[];
  before: number[];
  after: number[];
  /**
   * In a language where indentation matters, this holds a hash of the statements' line breaks and one of their nesting.
   */
  nesting: number[];
}

/** A span with exactly the region's tokens. `before` and `after` count the context widths that match on each side. */
export interface Copy extends Span {
  before: number;
  after: number;
}

export function bareFingerprint(kind: Fingerprint['kind'], digest: string): Fingerprint {
  const counts = COUNTS.map((name) => [name, 0]);
  return { ...Object.fromEntries([...counts, ...LISTS.map((name) => [name, []])]), kind, digest } as Fingerprint;
}

/** Fingerprints the lines, or the whole text if none are given. Returns null if the lines are blank or out of range. */
export function fingerprintCode(code: Code, path: string, lines?: Lines): Fingerprint | null {
  const span = lines ? code.spanOf(lines) : { from: 0, to: code.length };
  const length = span.to - span.from;
  if (lines && (length === 0 || lines.endLine > code.lineCount)) return null;
  const filled = code.linesOf(span);
  const { width, offsets } = samplingOf(length);
  const letters = code
    .excerpt(filled)
    .join('')
    .slice(0, 2000)
    .match(/[\p{L}\p{N}]/gu);
  const print: Fingerprint = {
    ...bareFingerprint(lines ? 'lines' : 'text', code.digest(span)),
    length,
    hash: code.hash(span.from, span.to),
    distinctive: Number((letters?.length ?? 0) >= DISTINCTIVE_LETTERS),
    samples: offsets.map((offset) => code.hash(span.from + offset, span.from + offset + width)),
    nesting: INDENTATION_MATTERS.test(path) ? nestingOf(code, span) : [],
  };
  if (!lines) return print;

  print.before = CONTEXT_WIDTHS.map((width) => code.hash(span.from - width, span.from));
  print.after = CONTEXT_WIDTHS.map((width) => code.hash(span.to, span.to + width));
  const twins = copiesOf(print, code).filter(({ from }) => from !== span.from);
  return {
    ...print,
    blankAbove: filled.startLine - lines.startLine,
    blankBelow: lines.endLine - filled.endLine,
    copies: twins.length + 1,
    ordinal: twins.filter(({ from }) => from < span.from).length,
    twinBefore: twins.reduce((deepest, { before }) => Math.max(deepest, before), 0),
    twinAfter: twins.reduce((deepest, { after }) => Math.max(deepest, after), 0),
  };
}

export function copiesOf(print: Fingerprint, code: Code): Copy[] {
  if (print.kind === 'text' && code.length !== print.length) return [];
  const depthOf = (hashes: number[], hashAt: (width: number) => number): number =>
    hashes.findLastIndex((hash, depth) => hash === hashAt(CONTEXT_WIDTHS[depth]!)) + 1;
  return code.find(print.hash, print.length).flatMap((from) => {
    const to = from + print.length;
    const before = depthOf(print.before, (width) => code.hash(from - width, from));
    const after = depthOf(print.after, (width) => code.hash(to, to + width));
    // `a = 1` also occurs within `a = 1 + b`, so a copy may share its line only with the code that was next to it
    // before.
    const standsAlone =
      print.kind === 'text' ||
      ((code.startsLine(from) || before >= SIGNIFICANT_DEPTH) && (code.endsLine(to) || after >= SIGNIFICANT_DEPTH));
    const copy = { from, to, before, after };
    return standsAlone && code.digest(copy) === print.digest && nestsAlike(print, code, copy) ? [copy] : [];
  });
}

export function samplingOf(length: number): { width: number; offsets: number[] } {
  const width = Math.min(4, Math.ceil(length / 4));
  const count = length && Math.min(SAMPLES, length - width + 1);
  const step = (length - width) / Math.max(1, count - 1);
  return { width, offsets: Array.from({ length: count }, (_, index) => Math.round(index * step)) };
}

/** Nesting can only be compared where the lines are split as they were. */
function nestsAlike({ nesting: [splits, depths] }: Fingerprint, code: Code, span: Span): boolean {
  if (splits === undefined) return true;
  const now = nestingOf(code, span);
  return now[0] !== splits || now[1] === depths;
}

function nestingOf(code: Code, span: Span): number[] {
  const lines = code.excerpt(code.linesOf(span)).filter((line) => /^\s*[^\s#]/.test(line));
  const statements = lines.filter(
    (line, index) => !/^\s*[)\]}]/.test(line) && !/[,([{\\]$/.test(lines[index - 1]?.trimEnd() ?? ''),
  );
  const indents = statements.map((line) => line.search(/\S/));
  const levels = [...new Set(indents)].sort((a, b) => a - b);
  const splits = statements.map((line) => line.replace(/\s/g, '').length);
  return [splits, indents.map((indent) => levels.indexOf(indent))].map((numbers) => hashOf(numbers.join()) >>> 8);
}

/** The digest comes first, because the server compares only that part. */
export function encode(print: Fingerprint): string {
  const counts = COUNTS.map((name) => print[name].toString(16));
  const lists = LISTS.map((name) => print[name].map((hash) => hash.toString(16).padStart(6, '0')).join(''));
  return [print.digest, print.kind, ...counts, ...lists].join('.');
}

/** Returns null for a text that `encode` did not write. */
export function decode(text: string | undefined): Fingerprint | null {
  const [digest = '', name, ...fields] = text?.split('.') ?? [];
  const kind = KINDS.find((known) => known === name);
  if (!kind || fields.length !== COUNTS.length + LISTS.length || /[^\da-f]/.test(digest + fields.join(''))) return null;
  const print = bareFingerprint(kind, digest);
  for (const count of COUNTS) print[count] = parseInt(fields.shift()!.slice(0, 7) || '0', 16);
  for (const list of LISTS) print[list] = (fields.shift()!.match(/.{6}/g) ?? []).map((hash) => parseInt(hash, 16));
  const contexts = kind === 'lines' ? CONTEXT_WIDTHS.length : 0;
  return print.before.length === contexts && print.after.length === contexts ? print : null;
}
