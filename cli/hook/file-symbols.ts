import { readFileSync, statSync } from 'node:fs';
import { definedIn } from '#checkout/names';
import { isCode } from '#checkout/paths';
import { SUGGESTION_LIMITS } from '#contracts/limits';
import type { FileRead } from './shell-files.ts';

const LARGEST_FILE = 512 * 1024;

/**
 * Returns the names that the files define, and as `focus` those in the lines being read. Only names leave this machine.
 */
export function symbolsOf(reads: FileRead[]): { symbols: string[]; focus: string[] } {
  const [symbols, focus]: [string[], string[]] = [[], []];
  for (const { file, lines: range } of reads.filter(({ file }) => isCode(file.split(/[\\/]/).at(-1)!))) {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > LARGEST_FILE) continue;
    const lines = readFileSync(file, 'utf8').split('\n');
    symbols.push(...definedIn(lines));
    if (!range || (range.from <= 1 && range.to >= lines.length)) continue;
    const start = Math.max(range.from - 1, 0);
    // The lines may begin inside the last definition above them.
    const enclosing = lines.slice(0, start).findLast((line) => definedIn([line]).length > 0) ?? '';
    focus.push(...definedIn([enclosing, ...lines.slice(start, range.to)]));
  }
  const bounded = (names: string[]): string[] => [...new Set(names)].slice(0, SUGGESTION_LIMITS.symbols);
  return { symbols: bounded(symbols), focus: bounded(focus) };
}
