import { hashOf } from './anchors/code.ts';

/** Shorter lines, such as `return null;`, occur in every change. */
const MIN_LENGTH = 14;

/**
 * These digests show whether two changes wrote the same lines, without storing the code. White space is ignored, since
 * formatters change it. The lowest digests are kept, so that two long changes are cut down to the same lines.
 */
export function lineDigests(lines: string[], most: number): number[] {
  const distinctive = lines.map((line) => line.replace(/\s+/g, '')).filter(({ length }) => length >= MIN_LENGTH);
  return [...new Set(distinctive.map((line) => hashOf(line) >>> 1))].sort((a, b) => a - b).slice(0, most);
}
