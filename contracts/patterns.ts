/**
 * One entry in a list of regular expressions: what it recognises, a text that it matches, and the expression.
 * Export each list, so that `test/unit/patterns.test.js` can check its examples.
 */
export type NamedPattern = readonly [name: string, example: string, pattern: RegExp];

/** The entries are kept apart, because V8 runs an expression more slowly once it has a property of its own. */
const joined = new WeakMap<RegExp, readonly NamedPattern[]>();

/** Joins a list into one expression, which is faster than trying each entry. `flags` apply to every entry. */
export function anyOf(entries: readonly NamedPattern[], flags = ''): RegExp {
  const whole = new RegExp(entries.map(([, , pattern]) => pattern.source).join('|'), flags);
  joined.set(whole, entries);
  return whole;
}

/** Returns the list that `anyOf` made an expression from. */
export const patternsIn = (whole: RegExp): readonly NamedPattern[] => joined.get(whole) ?? [];
