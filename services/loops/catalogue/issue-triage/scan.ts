import { setImmediate as breathe } from 'node:timers/promises';
import type { Codebase, CodeFile } from '#checkout/codebase';
import { isCode, isGenerated } from '#checkout/paths';
import type { Clues } from './clues.ts';
import { countIn, defines, digestOf, hashOf, type Digest } from './digest.ts';

const FILE_BYTES = 2 ** 20;
const MAX_BYTES = 128 * 2 ** 20;
const MAX_FILES = 20_000;
const READ_AT_ONCE = 16;
/** Images, fonts, archives, binaries, translations and data are not searched. */
const NOT_SOURCE =
  /\.(?:png|jpe?g|gif|ico|svg|webp|pdf|eps|woff2?|[ot]tf|eot|mp[34]|zip|gz|bz2|xz|jar|wasm|so|dll|exe|bin|dat|[mp]o|pot|[ct]sv|log|ipynb)$/i;

/** A changelog is not searched, because it repeats the words of every issue that was ever closed. */
const CHANGE_LOG = /(?:^|\/)(?:change-?log|changes|history|news|release-?notes)(?:\.(?:md|rst|txt))?$/i;

export type Readable = Pick<Codebase, 'files' | 'text' | 'log'>;
/** Caches digests by their blob's id, for a caller that searches many commits of one repository. */
export type Digests = Map<string, Digest>;

/** The clues of an issue that one file contains. */
export interface Scanned {
  path: string;
  length: number;
  terms: Map<string, number>;
  defined: string[];
}

/** Reads each file once and keeps only what bears on the clues. Where there is too much, code comes first. */
export async function scan(
  code: Readable,
  clues: Clues,
  digests?: Digests,
): Promise<{ files: Scanned[]; unread: number }> {
  const all = (await code.files()).filter(
    ({ path }) => !isGenerated(path) && !NOT_SOURCE.test(path) && !CHANGE_LOG.test(path),
  );
  let room = MAX_BYTES;
  const chosen = [...all.filter(({ path }) => isCode(path)), ...all.filter(({ path }) => !isCode(path))]
    .filter(({ bytes }) => bytes <= FILE_BYTES && (room -= bytes) >= 0)
    .slice(0, MAX_FILES);
  const [terms, names] = [hashed(clues.terms), hashed(clues.names)];

  const read = async ({ path, blob }: CodeFile): Promise<Scanned> => {
    const digest = digests?.get(blob) ?? digestOf((await code.text(path)) ?? '');
    digests?.set(blob, digest);
    const found = new Map<string, number>();
    for (const [term, hash] of terms) {
      const count = countIn(digest, hash);
      if (count > 0) found.set(term, count);
    }
    const defined = names.filter(([, hash]) => defines(digest, hash)).map(([name]) => name);
    return { path, length: digest.length, terms: found, defined };
  };
  const files: Scanned[] = [];
  for (let at = 0; at < chosen.length; at += READ_AT_ONCE) {
    files.push(...(await Promise.all(chosen.slice(at, at + READ_AT_ONCE).map(read))));
    await breathe();
  }
  return { files: files.filter(({ length }) => length > 0), unread: all.length - chosen.length };
}

const hashed = (weights: Map<string, number>): [string, number][] =>
  [...weights.keys()].map((text) => [text, hashOf(text)]);
