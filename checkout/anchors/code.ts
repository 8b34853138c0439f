import { createHash } from 'node:crypto';

/** A range of tokens, which includes `from` and excludes `to`. */
export interface Span {
  from: number;
  to: number;
}

/** Lines count from 1, and both ends are included. */
export interface Lines {
  startLine: number;
  endLine: number;
}

/** A token is a word or any other single character, since a script without spaces may be wrapped anywhere. */
const TOKEN = /[\w\u00c0-\u1fff]+|\S/g;
const LINE_COMMENT = /^\s*(\/\/[/!]?|(?:#+|--)(?=\s|$))/;
const BLOCK_COMMENT_LINE = /^\s*(\*)(?!\/)/;
const BASE = 0x9e3779b1;

export function hashOf(text: string, seed = 0): number {
  let hash = 0x811c9dc5 ^ seed;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 0;
}

const COMMA = hashOf(',');

/** Holds a text as a sequence of tokens, so that reformatting does not count as a change. */
export class Code {
  readonly length: number;
  readonly lineCount: number;
  private readonly tokens: Uint32Array;
  private readonly lineOf: Uint32Array;
  /** These polynomial hashes of each prefix let `hash` work in constant time. */
  private readonly prefixes: Int32Array;
  private splitLines?: string[];

  constructor(private readonly text: string) {
    const tokens: number[] = [];
    const lineOf: number[] = [];
    const lines = linesOf(text);
    let inBlockComment = false;
    for (const [index, line] of lines.entries()) {
      const marker: RegExpExecArray | null =
        LINE_COMMENT.exec(line) ?? (inBlockComment ? BLOCK_COMMENT_LINE.exec(line) : null);
      inBlockComment = (marker?.[1] === '*' || /^\s*\/\*/.test(line)) && !line.includes('*/');
      // A comment's marker seeds the hashes of its words and is not a token itself. So rewrapping a comment is not a
      // change, but commenting code out is.
      const seed = marker ? hashOf(marker[1]!) : 0;
      // Formatters add a last comma when they spread a list over lines.
      if (tokens.at(-1) === COMMA && /^\s*[)\]}]/.test(line)) tokens.length = --lineOf.length;
      for (const token of line.slice(marker?.[0].length).normalize().match(TOKEN) ?? []) {
        tokens.push(hashOf(token, seed));
        lineOf.push(index + 1);
      }
    }
    this.length = tokens.length;
    this.lineCount = lines.length;
    this.tokens = Uint32Array.from(tokens);
    this.lineOf = Uint32Array.from(lineOf);
    this.prefixes = new Int32Array(tokens.length + 1);
    for (let at = 0; at < tokens.length; at++)
      this.prefixes[at + 1] = Math.imul(this.prefixes[at]!, BASE) + tokens[at]!;
  }

  /** Returns a 24-bit rolling hash of the span, clipped to the text. */
  hash(from: number, to: number): number {
    const [start, end] = [Math.max(from, 0), Math.min(to, this.length)];
    return (this.prefixes[end]! - Math.imul(this.prefixes[start]!, powerOf(end - start))) >>> 8;
  }

  /** Returns the start of every span that has this width and this rolling hash. */
  find(hash: number, width: number): number[] {
    const { prefixes } = this;
    const power = powerOf(width);
    const found = [];
    for (let at = 0; at + width <= this.length; at++) {
      if ((prefixes[at + width]! - Math.imul(prefixes[at]!, power)) >>> 8 === hash) found.push(at);
    }
    return found;
  }

  digest({ from, to }: Span): string {
    return createHash('sha256').update(this.tokens.subarray(from, to)).digest('hex').slice(0, 16);
  }

  startsLine(at: number): boolean {
    return this.lineOf[at] !== this.lineOf[at - 1];
  }

  /** A region excludes its trailing comma, which comes and goes with the code after it. */
  endsLine(at: number): boolean {
    return this.startsLine(at) || (this.tokens[at] === COMMA && this.startsLine(at + 1));
  }

  spanOf({ startLine, endLine }: Lines): Span {
    const from = this.lineOf.findIndex((line) => line >= startLine);
    const to = this.lineOf.findLastIndex((line) => line <= endLine) + 1;
    if (from < 0 || to <= from) return { from: 0, to: 0 };
    return { from, to: to - from > 1 && this.tokens[to - 1] === COMMA ? to - 1 : to };
  }

  linesOf({ from, to }: Span): Lines {
    return { startLine: this.lineOf[from] ?? 1, endLine: this.lineOf[to - 1] ?? 1 };
  }

  excerpt({ startLine = 1, endLine = this.lineCount }: Partial<Lines>): string[] {
    return (this.splitLines ??= linesOf(this.text)).slice(startLine - 1, endLine);
  }
}

function linesOf(text: string): string[] {
  const lines = text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

function powerOf(exponent: number): number {
  let power = 1;
  for (let [base, rest] = [BASE, exponent]; rest > 0; rest >>= 1, base = Math.imul(base, base)) {
    if (rest & 1) power = Math.imul(power, base);
  }
  return power;
}
