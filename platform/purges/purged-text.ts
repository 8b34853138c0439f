import type { TextDigest } from '#contracts';
import { sha256 } from '#contracts/sha256';

export const PURGED = '[PURGED]';

const OPENING_LENGTH = 12;
const OPENING_BITS = 20;
const BASE = 0x9e3779b1 | 0;

/** A purge's id, with the digests of its texts. */
export interface PurgeDigests {
  id: string;
  digests: TextDigest[];
}

interface Occurrence {
  start: number;
  end: number;
  purgeId: string;
}

/** Normalises letter case and white space. Apart from white space, each character keeps its position. */
function fold(composed: string): string {
  return composed.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ').replace(/\s+/g, ' ');
}

/** Returns the polynomial hash of each prefix. The hash of any substring follows from two of these. */
function prefixHashes(text: string): Int32Array {
  const hashes = new Int32Array(text.length + 1);
  for (let index = 0; index < text.length; index++)
    hashes[index + 1] = Math.imul(hashes[index]! + text.charCodeAt(index), BASE);
  return hashes;
}

function powerOfBase(exponent: number): number {
  let power = 1;
  for (let square = BASE, rest = exponent; rest > 0; rest >>= 1, square = Math.imul(square, square))
    if (rest & 1) power = Math.imul(power, square);
  return power;
}

const shortened = (hash: number): number => hash >>> (32 - OPENING_BITS);

/** A text of fewer than `leastLength` characters is recognised only where it stands alone. */
export function digestOf(text: string, leastLength = 1): TextDigest {
  const folded = fold(text.normalize('NFC')).trim();
  const { length } = folded;
  const hashes = prefixHashes(folded);
  return {
    length,
    opening: shortened(hashes[Math.min(length, OPENING_LENGTH)]!),
    rolling: hashes[length]!,
    sha256: sha256(folded),
    ...(length < Math.max(1, leastLength) && { wholeOnly: true }),
  };
}

/** Finds purged texts inside other text, knowing only their digests: Rabin-Karp, confirmed by SHA-256. */
export class PurgedText {
  private readonly purgeIds = new Map<string, string>();
  private readonly wholePurgeIds = new Map<string, string>();
  private readonly rollingHashes = new Set<number>();
  /** Maps the length of a text's opening, and then its hash, to the lengths of the purged texts that start with it. */
  private readonly openings = new Map<number, Map<number, Set<number>>>();

  constructor(purges: PurgeDigests[]) {
    for (const { id, digests } of purges) {
      for (const { length, opening, rolling, sha256, wholeOnly } of digests) {
        (wholeOnly ? this.wholePurgeIds : this.purgeIds).set(sha256, id);
        if (wholeOnly) continue;
        this.rollingHashes.add(rolling);
        const width = Math.min(length, OPENING_LENGTH);
        const lengths = this.openings.get(width) ?? new Map<number, Set<number>>();
        this.openings.set(width, lengths.set(opening, (lengths.get(opening) ?? new Set<number>()).add(length)));
      }
    }
  }

  /** If false, there is nothing to look for inside a text. */
  get occursInText(): boolean {
    return this.openings.size > 0;
  }

  /** Returns the id of a purge whose text occurs in this one. */
  purgeIn(text: string): string | undefined {
    return this.occursInText ? this.occurrences(fold(text.normalize('NFC'))).next().value?.purgeId : undefined;
  }

  /** Returns the id of a purge that erased a memory with exactly this short text. */
  purgeOfWhole(text: string): string | undefined {
    return this.wholePurgeIds.size > 0 ? this.wholePurgeIds.get(sha256(fold(text.normalize('NFC')).trim())) : undefined;
  }

  /** Replaces each occurrence with `[PURGED]`. A text without any is returned unchanged. */
  eraseText(text: string): string {
    if (!this.occursInText) return text;
    // A marker is left alone, so that erasing twice changes nothing even if the purged text is part of it.
    return text
      .split(PURGED)
      .map((part) => this.erasePart(part))
      .join(PURGED);
  }

  /**
   * Erases in every string of a JSON value and, with `keys`, in its keys. Returns the same value if nothing changes.
   */
  erase<Value>(value: Value, { keys = false } = {}): Value {
    if (typeof value === 'string') return this.eraseText(value) as Value;
    if (typeof value !== 'object' || value === null || !this.occursInText) return value;
    const isList = Array.isArray(value);
    const before = Object.entries(value as Record<string, unknown>);
    const after = before.map(
      ([key, item]) => [keys && !isList ? this.eraseText(key) : key, this.erase(item, { keys })] as const,
    );
    if (after.every(([key, item], index) => key === before[index]![0] && item === before[index]![1])) return value;
    return (isList ? after.map(([, item]) => item) : Object.fromEntries(after)) as Value;
  }

  /**
   * Erases only in these fields, since a purged word may also be a status or part of an id. Returns the same record if
   * nothing changes.
   */
  eraseFields<Fields extends object>(
    record: Fields,
    names: readonly (keyof Fields)[],
    options?: { keys: boolean },
  ): Fields {
    let result = record;
    for (const name of names) {
      const erased = this.erase(record[name], options);
      if (erased !== record[name]) result = { ...result, [name]: erased };
    }
    return result;
  }

  private erasePart(text: string): string {
    const composed = text.normalize('NFC');
    const found = [...this.occurrences(fold(composed))].sort((a, b) => a.start - b.start || b.end - a.end);
    if (found.length === 0) return text;
    const placeOf = positionMapper(composed);
    let [erased, kept, reached] = ['', 0, 0];
    for (const { start, end } of found) {
      if (start >= reached) erased += composed.slice(kept, placeOf(start)) + PURGED;
      reached = Math.max(reached, end);
      kept = placeOf(reached);
    }
    return erased + composed.slice(kept);
  }

  private *occurrences(folded: string): Generator<Occurrence, undefined> {
    const hashes = prefixHashes(folded);
    const hashOf = (start: number, end: number, power: number): number =>
      (hashes[end]! - Math.imul(hashes[start]!, power)) | 0;
    for (const [width, lengthsByOpening] of this.openings) {
      const power = powerOfBase(width);
      for (let start = 0; start + width <= folded.length; start++) {
        const lengths = lengthsByOpening.get(shortened(hashOf(start, start + width, power)));
        if (!lengths) continue;
        for (const length of lengths) {
          const end = start + length;
          if (end > folded.length || !this.rollingHashes.has(hashOf(start, end, powerOfBase(length)))) continue;
          const purgeId = this.purgeIds.get(sha256(folded.slice(start, end)));
          if (purgeId) yield { start, end, purgeId };
        }
      }
    }
  }
}

/** Maps positions in the folded text to positions in this one. They must be asked for in rising order. */
function positionMapper(text: string): (place: number) => number {
  const runs = text.matchAll(/\s{2,}/g);
  let [run, dropped] = [runs.next().value, 0];
  return (place) => {
    for (; run && run.index - dropped < place; run = runs.next().value) dropped += run[0].length - 1;
    return place + dropped;
  };
}
