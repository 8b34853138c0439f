import { hashOf, type Code, type Lines, type Span } from './code.ts';

/** How many tokens of its surroundings are hashed on each side of a region, nearest first. */
export const CONTEXT_WIDTHS = [3, 8, 24, 72, 216];
/** So many of those widths are more than chance. */
export const TELLING_DEPTH = 2;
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

/** Hashes and counts, and none of the text. */
export interface Fingerprint {
  /** Some lines, a whole text file, a binary or huge file, or a folder. */
  kind: (typeof KINDS)[number];
  digest: string;
  /** In tokens. */
  length: number;
  /** The quick hash, by which it is searched for. */
  hash: number;
  distinctive: number;
  /** Lines at the edges of the range that hold no token. */
  blankAbove: number;
  blankBelow: number;
  /** How often its file held this text, and which of those this is. */
  copies: number;
  ordinal: number;
  /** How deep the surroundings of any other copy agreed with its own. */
  twinBefore: number;
  twinAfter: number;
  /** Short runs of tokens at even steps, by which it is known after an edit. For a folder, names of its files. */
  samples: number[];
  before: number[];
  after: number[];
  /** Where indentation has meaning: a hash of how statements are split over lines, and one of how they nest. */
  nesting: number[];
}

/** A place with a region's very tokens, and how many of the context widths agree on each side. */
export interface Copy extends Span {
  before: number;
  after: number;
}

export function bareFingerprint(kind: Fingerprint['kind'], digest: string): Fingerprint {
  const counts = COUNTS.map((name) => [name, 0]);
  return { ...Object.fromEntries([...counts, ...LISTS.map((name) => [name, []])]), kind, digest } as Fingerprint;
}

/** Of these lines, or else of the whole text. Null for lines that are blank or not there. */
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
    // `a = 1` lies within `a = 1 + b`. A copy may share a line only with what was its neighbour before.
    const standsAlone =
      print.kind === 'text' ||
      ((code.startsLine(from) || before >= TELLING_DEPTH) && (code.endsLine(to) || after >= TELLING_DEPTH));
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

/** The digest comes first: the server compares that, and reads no further. */
export function encode(print: Fingerprint): string {
  const counts = COUNTS.map((name) => print[name].toString(16));
  const lists = LISTS.map((name) => print[name].map((hash) => hash.toString(16).padStart(6, '0')).join(''));
  return [print.digest, print.kind, ...counts, ...lists].join('.');
}

/** Null for what `encode` did not write. */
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
