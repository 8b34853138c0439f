import { configure } from 'safe-stable-stringify';

const MAX_ARRAY_INDEX = 2 ** 32 - 2;

/** A key such as "7" ranks by its number, and every other key comes after those. */
const rankOf = (key: string): number =>
  Math.min(/^(?:0|[1-9]\d*)$/.test(key) ? Number(key) : Infinity, MAX_ARRAY_INDEX + 1);

/** Digests of this output are stored, so the order must not change: array indices first, as in a JavaScript object. */
const stringify = configure({ deterministic: (a, b) => rankOf(a) - rankOf(b) || (a < b ? -1 : 1) });

/** Returns the same text for equal values, in whatever order Postgres returned their keys. */
export function canonicalJson(value: unknown): string {
  return stringify(value)!;
}
