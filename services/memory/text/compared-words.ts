import { analyse } from './analyse.ts';

/** Two memories are compared by this much of their start. */
export const COMPARED_CHARACTERS = 4000;

/** Returns the distinct words by which a text is compared with another. */
export function comparedWordsOf(text: string): string[] {
  const words = new Set<string>();
  for (const { parts } of analyse(text.slice(0, COMPARED_CHARACTERS))) for (const part of parts) words.add(part);
  return [...words];
}
