import { setImmediate as breathe } from 'node:timers/promises';
import { weightOf } from './signs.ts';

const LONGEST_LINE = 1000;
const MAX_OVERWRITTEN = 20;
const CHARACTERS_AT_ONCE = 100_000;

/** Returns what a terminal would finally show of a line, but keeps an error that a carriage return would hide. */
function shown(raw: string): string {
  let line = (raw.length > 20 * LONGEST_LINE ? ends(raw, 20 * LONGEST_LINE) : raw).trimEnd();
  if (line.includes('\r')) {
    const parts = line.split('\r');
    const last = parts.pop()!;
    line = [...parts.slice(-MAX_OVERWRITTEN).filter((part) => weightOf(part) > 0), last].join(' ');
  }
  return line.length > LONGEST_LINE ? ends(line, LONGEST_LINE) : line;
}

const ends = (text: string, length: number): string =>
  `${text.slice(0, length * 0.6)} … ${text.slice(-length * 0.4)}`.toWellFormed();

/** Visits the lines of a plain log that are not blank, counted from 1, and returns the number of the last. */
export async function eachLine(
  log: string,
  visit: (text: string, line: number) => void,
  { startLine = 1, endLine = Infinity } = {},
): Promise<number> {
  let [last, lastYield] = [1, 0];
  for (let [start, line] = [0, 1]; start < log.length && line <= endLine; line++) {
    const found = log.indexOf('\n', start);
    const end = found < 0 ? log.length : found;
    const text = line >= startLine && end > start && shown(log.slice(start, end));
    if (text) visit(text, (last = line));
    start = end + 1;
    if (start - lastYield > CHARACTERS_AT_ONCE) {
      lastYield = start;
      await breathe();
    }
  }
  return last;
}

export interface Span {
  startLine: number;
  endLine: number;
}

export async function linesIn(log: string, span: Span): Promise<string[]> {
  const lines = Array<string>(span.endLine - span.startLine + 1).fill('');
  await eachLine(log, (text, line) => (lines[line - span.startLine] = text), span);
  return lines;
}
