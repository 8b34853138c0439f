import { SignSieve } from './sign-sieve.ts';

export interface PassageHit {
  doc: number;
  chunk: number;
  cosine: number;
}

const LARGEST_CODE = 127;
/** A unit query is scaled by this to whole numbers, whose sums are several times faster. */
const QUERY_SCALE = 2 ** 13;
const AGREEMENT_LEVELS = 2 ** 12;
/** In a large project, only about so many rows for each that is wanted get past the sieve. */
const SIFTED = 25;

/**
 * A project's passage vectors at a byte a dimension, which keeps a cosine to three digits. Beside each lie its signs, a
 * bit a dimension, which are enough to tell which are worth reading.
 */
export class PackedVectors {
  private dimensions = 0;
  private codes = new Int8Array();
  private signs = new Int32Array();
  private readonly sieve = new SignSieve();
  /** Zero for a retired row. */
  private readonly scales: number[] = [];
  private readonly docs: number[] = [];
  private readonly chunks: number[] = [];
  /** A doc's rows are a chain, from its last. */
  private readonly lastRows = new Map<number, number>();
  private readonly rowsBefore: number[] = [];
  private retired = 0;

  get size(): number {
    return this.docs.length;
  }

  get isMostlyRetired(): boolean {
    return this.retired > this.size / 2;
  }

  add(doc: number, chunk: number, vector: Float32Array): void {
    this.dimensions = vector.length;
    const [row, words] = [this.size, wordsFor(vector.length)];
    if (row * vector.length === this.codes.length) this.grow(Math.ceil(row * 1.5) + 16);
    let largest = Number.EPSILON;
    for (const value of vector) largest = Math.max(largest, Math.abs(value));
    for (let index = 0; index < vector.length; index++) {
      this.codes[row * vector.length + index] = Math.round((vector[index]! / largest) * LARGEST_CODE);
      this.signs[row * words + (index >> 5)]! |= Number(vector[index]! > 0) << (index % 32);
    }
    this.sieve.add(vector);
    this.scales.push(largest / LARGEST_CODE);
    this.docs.push(doc);
    this.chunks.push(chunk);
    this.rowsBefore.push(this.lastRows.get(doc) ?? -1);
    this.lastRows.set(doc, row);
  }

  retire(doc: number): void {
    for (let row = this.lastRows.get(doc) ?? -1; row >= 0; row = this.rowsBefore[row]!) {
      this.scales[row] = 0;
      this.retired++;
    }
    this.lastRows.delete(doc);
  }

  /** About the `count` passages nearest to a unit vector, in no order. */
  nearest(vector: Float32Array, count: number): PassageHit[] {
    const query = inWholeNumbers(vector);
    // Reading a few more costs less than choosing among them, and is exact.
    const rows = this.shortlist(query, this.size > 2 * count ? count : this.size);
    return rows.map((row) => ({ doc: this.docs[row]!, chunk: this.chunks[row]!, cosine: this.cosine(query, row) }));
  }

  /** The vector of a doc's first passage. */
  openingOf(doc: number): Float32Array | undefined {
    const row = this.openingRow(doc);
    if (row < 0) return undefined;
    const codes = this.codes.subarray(row * this.dimensions, (row + 1) * this.dimensions);
    return new Float32Array(codes).map((code) => code * this.scales[row]!);
  }

  /** For those of the docs that are here. */
  cosinesToOpenings(vector: Float32Array, docs: number[]): [doc: number, cosine: number][] {
    const query = inWholeNumbers(vector);
    const rows = docs.map((doc) => this.openingRow(doc)).filter((row) => row >= 0);
    return rows.map((row) => [this.docs[row]!, this.cosine(query, row)]);
  }

  private openingRow(doc: number): number {
    let row = this.lastRows.get(doc) ?? -1;
    while (row >= 0 && this.chunks[row] !== 0) row = this.rowsBefore[row]!;
    return row;
  }

  private cosine(query: Int16Array, row: number): number {
    const { codes, dimensions } = this;
    const start = row * dimensions;
    let sum = 0;
    for (let index = 0; index < dimensions; index++) sum = (sum + Math.imul(query[index]!, codes[start + index]!)) | 0;
    return Math.min(1, (sum * this.scales[row]!) / QUERY_SCALE);
  }

  /** The live rows whose signs agree best with the query. Of equals, the later written. */
  private shortlist(query: Int16Array, count: number): number[] {
    const sifted = this.sifted(query, count);
    const levels = this.agreementLevels(query, sifted);
    const rowsAt = new Int32Array(AGREEMENT_LEVELS + 1);
    for (let row = 0; row < levels.length; row++) rowsAt[levels[row]!]!++;
    let [least, room] = [AGREEMENT_LEVELS, count];
    while (least > 1 && rowsAt[least]! < room) room -= rowsAt[least--]!;
    const rows = [];
    for (let place = levels.length - 1; place >= 0; place--) {
      if (levels[place]! > least || (levels[place] === least && room-- > 0)) rows.push(sifted?.[place] ?? place);
    }
    return rows;
  }

  /** Nothing where all rows are to be read. */
  private sifted(query: Int16Array, count: number): number[] | undefined {
    if (this.size < 2 * SIFTED * count) return undefined;
    const rows = this.sieve.likeliest(query, SIFTED * count).filter((row) => this.scales[row] !== 0);
    return rows.length >= count ? rows : undefined;
  }

  /** From 1 up, by the sum of the query's values where a row is positive. A retired row is at 0. */
  private agreementLevels(query: Int16Array, rows?: number[]): Uint16Array {
    const { signs, scales } = this;
    const words = wordsFor(query.length);
    const sums = sumsByByte(query);
    const lowest = query.reduce((sum, value) => sum + Math.min(value, 0), 0);
    const step = (AGREEMENT_LEVELS - 1) / query.reduce((sum, value) => sum + Math.abs(value), 1);
    const levels = new Uint16Array(rows?.length ?? this.size);
    for (let place = 0; place < levels.length; place++) {
      const row = rows ? rows[place]! : place;
      if (scales[row] === 0) continue;
      let sum = 0;
      for (let word = 0; word < words; word++) {
        const bits = signs[row * words + word]!;
        const table = word << 10;
        sum += sums[table | (bits & 255)]! + sums[table | 256 | ((bits >> 8) & 255)]!;
        sum += sums[table | 512 | ((bits >> 16) & 255)]! + sums[table | 768 | (bits >>> 24)]!;
      }
      levels[place] = 1 + (sum - lowest) * step;
    }
    return levels;
  }

  private grow(rows: number): void {
    const [codes, signs] = [new Int8Array(rows * this.dimensions), new Int32Array(rows * wordsFor(this.dimensions))];
    codes.set(this.codes);
    signs.set(this.signs);
    [this.codes, this.signs] = [codes, signs];
  }
}

const wordsFor = (dimensions: number): number => Math.ceil(dimensions / 32);

const inWholeNumbers = (vector: Float32Array): Int16Array =>
  new Int16Array(vector.map((value) => Math.round(value * QUERY_SCALE)));

/** For each byte of a row's signs and each value that it can have, the sum of the query's values where its bits are set. */
function sumsByByte(query: Int16Array): Int16Array {
  const sums = new Int16Array(wordsFor(query.length) * 4 * 256);
  for (let byte = 0; byte * 8 < query.length; byte++) {
    for (let value = 1; value < 256; value++) {
      const lowestBit = value & -value;
      sums[byte * 256 + value] =
        sums[byte * 256 + (value ^ lowestBit)]! + (query[byte * 8 + 31 - Math.clz32(lowestBit)] ?? 0);
    }
  }
  return sums;
}
