import { assignedRanges } from './secret-assignments.ts';
import { ruleRanges } from './secret-rules.ts';
import { REDACTED, type Range } from './secret-values.ts';

export { REDACTED, type Range };

export interface Redacted {
  text: string;
  redactions: number;
}

interface Options {
  /** Keeps the line ends inside a secret, so that every line keeps its number. */
  keepLines?: boolean;
  findMore?: (text: string) => Range[];
}

/** Ordinary text needs two passes at most. Without a limit, crafted text could take quadratic time. */
const MAX_PASSES = 8;

/**
 * Redacts by our own rules, which are small enough for a hook to load. Removing one secret can uncover another that
 * touched it, so it repeats until nothing changes. Text that is built never to settle is removed whole.
 */
export function redactByPatterns(given: string, { keepLines = false, findMore }: Options = {}): Redacted {
  let [text, redactions] = [given, 0];
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const found = [...ruleRanges(text), ...assignedRanges(text), ...(findMore?.(text) ?? [])];
    const next = replaced(text, found, keepLines);
    if (next.text === text) return { text, redactions };
    text = next.text;
    redactions += next.redactions;
  }
  return { text: replaced(given, [[0, given.length]], keepLines).text, redactions };
}

/** Ranges that overlap become one marker. */
function replaced(text: string, ranges: Range[], keepLines: boolean): Redacted {
  let [result, position, redactions] = ['', 0, 0];
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
    if (text.startsWith(REDACTED, start) && end <= start + REDACTED.length) continue;
    if (start >= position) {
      result += text.slice(position, start) + REDACTED;
      redactions++;
    }
    if (keepLines) result += text.slice(Math.max(start, position), end).replace(/[^\n]+/g, '');
    position = Math.max(position, end);
  }
  return { text: result + text.slice(position), redactions };
}
