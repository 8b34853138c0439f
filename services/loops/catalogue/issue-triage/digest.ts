import type { NamedPattern } from '#contracts/patterns';
import { countsOf, termsOfWord, wordsIn } from './terms.ts';

/** How most languages begin a definition. Each pattern captures the name that is defined. */
export const DEFINITIONS: NamedPattern[] = [
  [
    'a keyword',
    'pub async fn take_one() {',
    /^[ \t]{0,16}(?:[a-z]{2,10}(?:\(crate\))? ){0,4}(?:def[pn]?|class|function\*?|func|fn|fun|sub|struct|enum|trait|interface|type|module|defmodule|object|record|#define) (?:\([^()\n]{1,80}\) |self\.)?(\w{2,80})/gm,
  ],
  [
    'an assignment at the margin',
    'export const takeOne = () => 1;',
    /^(?:export )?(?:const |let |var |val |(?:\w{1,40}\.){1,3})?(\w{2,80})(?:: [^=\n]{1,80})? (?:=|<-|::) /gm,
  ],
  [
    'a signature and a brace',
    'static int take_one(int count) {',
    /^[ \t]{0,8}(?:[\w<>[\],*&:?]{1,60} ){0,5}[*#]?(?:\w{1,60}::)?\b(?!(?:if|for|while|switch|catch|function|func)\b)(\w{2,80})\([^;()\n]{0,200}\)[^;()=\n]{0,80}(?:\n[ \t]{0,8})?\{\r?$/gm,
  ],
  [
    'a method with a modifier',
    '  public Item takeOne(',
    /^[ \t]{0,8}(?:public|private|protected|static|async) (?:[\w<>[\],?]{1,60} ){0,4}(\w{2,80})\(/gm,
  ],
];

/** What a search needs of a file, in a few kilobytes. Terms and names are held as sorted hashes. */
export interface Digest {
  length: number;
  terms: Uint32Array;
  counts: Uint32Array;
  defined: Uint32Array;
}

/** Hashes with FNV-1a, cut to the 30 bits that V8 holds as a small integer. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 2;
}

export const definedIn = (text: string): string[] =>
  DEFINITIONS.flatMap(([, , pattern]) => Array.from(text.matchAll(pattern), ([, name]) => name!));

export function digestOf(text: string): Digest {
  const counts = new Map<number, number>();
  let length = 0;
  for (const [word, times] of countsOf(wordsIn(text))) {
    for (const term of termsOfWord(word)) {
      const hash = hashOf(term);
      counts.set(hash, (counts.get(hash) ?? 0) + times);
      length += times;
    }
  }
  const terms = Uint32Array.from(counts.keys()).sort();
  const defined = Uint32Array.from(new Set(definedIn(text)), hashOf).sort();
  return { length, terms, counts: terms.map((term) => counts.get(term)!), defined };
}

function indexIn(sorted: Uint32Array, hash: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! < hash) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === hash ? low : -1;
}

export const countIn = ({ terms, counts }: Digest, hash: number): number => counts[indexIn(terms, hash)] ?? 0;
export const defines = ({ defined }: Digest, hash: number): boolean => indexIn(defined, hash) >= 0;
