import { BLOCK_BITS, BLOCK_ROWS, DIGITS, kernelsOn, LINE_BYTES } from './kernels.ts';
import { grown, listRows, type RowSet } from './row-set.ts';

const LARGEST_CODE = 127;
/** A unit query is scaled by this to 16-bit whole numbers. */
const QUERY_SCALE = 2 ** 13;
const MAX_COMPARED_DIMENSIONS = 2 ** DIGITS - 4;
/** This many vectors fit in the processor's L2 cache. */
const PREFETCHED_ROWS = 256;
const BISECTIONS = 10;
const PAGE_BYTES = 2 ** 16;

/**
 * Stores unit vectors at one byte a dimension, which keeps a cosine accurate to three digits. Each block starts with
 * its vectors' sign bits, ordered by dimension. Comparing the sign bits shortlists the vectors that are worth reading
 * in full.
 */
export class PackedVectors {
  size = 0;
  private readonly memory = new WebAssembly.Memory({ initial: 1 });
  private readonly kernels = kernelsOn(this.memory);
  private scales = new Float32Array();
  /** These rows are still in the processor's cache. */
  private lastRead?: Int32Array;
  /** This is the number of dimensions, padded with zeros to a multiple of 16 for the kernel. */
  private readonly width: number;
  private readonly blockBytes: number;

  constructor(private readonly dimensions: number) {
    this.width = 16 * Math.ceil(dimensions / 16);
    this.blockBytes = this.width * (LINE_BYTES + BLOCK_ROWS);
  }

  /** Estimates the memory in use, leaving out pages that have never been touched. */
  get bytes(): number {
    return (this.size > 0 ? this.addressOf(this.size - 1) : 0) + this.scales.byteLength;
  }

  /** Returns the vector's row. */
  add(vector: Float32Array): number {
    const row = this.size++;
    if (row % BLOCK_ROWS === 0) this.addBlock(row);
    if (row >= this.scales.length) this.scales = grown(this.scales, row + 1);
    let largest = Number.EPSILON;
    for (let index = 0; index < vector.length; index++) largest = Math.max(largest, Math.abs(vector[index]!));
    this.scales[row] = largest / LARGEST_CODE;
    const bytes = new Int8Array(this.memory.buffer);
    const codes = this.addressOf(row);
    const signs = this.blockOf(row) + ((row % BLOCK_ROWS) >> 3);
    for (let index = 0; index < vector.length; index++) {
      bytes[codes + index] = Math.floor((vector[index]! * LARGEST_CODE) / largest + 0.5);
      bytes[signs + index * LINE_BYTES]! |= Number(vector[index]! > 0) << (row % 8);
    }
    return row;
  }

  vectorAt(row: number): Float32Array {
    const vector = new Float32Array(new Int8Array(this.memory.buffer, this.addressOf(row), this.dimensions));
    for (let index = 0; index < vector.length; index++) vector[index]! *= this.scales[row]!;
    return vector;
  }

  /**
   * Returns, in no order, the `count` rows whose signs agree most often with the query's. Later rows win ties. Signs
   * are compared only in the `share` of the dimensions where the query is largest.
   */
  shortlist(query: Float32Array, among: RowSet, count: number, share: number): Int32Array {
    if (among.size <= count) return among.rows();
    const { kernels, memory } = this;
    const compared = largestDimensions(
      query,
      Math.min(MAX_COMPARED_DIMENSIONS, 4 * Math.ceil((share * query.length) / 4)),
    );
    const blocks = Math.ceil(this.size / BLOCK_ROWS);
    const setBytes = blocks * LINE_BYTES;
    const digits = this.scratch((DIGITS + 2) * setBytes + 8 * compared.length);
    const undecided = new Int32Array(memory.buffer, digits + DIGITS * setBytes, setBytes / 4).fill(0);
    const chosen = new Int32Array(memory.buffer, endOf(undecided), setBytes / 4).fill(0);
    const lines = new Int32Array(memory.buffer, endOf(chosen), 2 * compared.length);
    compared.forEach((dimension, index) => {
      lines[2 * index] = dimension * LINE_BYTES;
      lines[2 * index + 1] = query[dimension]! > 0 ? 0 : -1;
    });
    kernels.countAgreements(blocks, this.blockBytes, lines.byteOffset, endOf(lines), digits);

    // This is a radix selection from the highest digit down. The undecided rows equal the threshold in the digits so
    // far.
    undecided.set(among.words.subarray(0, undecided.length));
    let found = 0;
    for (let digit = digits + (DIGITS - 1) * setBytes; digit >= digits; digit -= setBytes) {
      const ones = kernels.countShared(undecided.byteOffset, digit, setBytes);
      if (found + ones > count) kernels.keepOnes(undecided.byteOffset, digit, setBytes);
      else {
        kernels.chooseOnes(undecided.byteOffset, digit, chosen.byteOffset, setBytes);
        found += ones;
      }
    }
    const rows = new Int32Array(count);
    listRows(chosen, rows);
    listRows(undecided, rows.subarray(found));
    return rows;
  }

  /** Returns the cosine between a unit vector and each of these rows. The next call overwrites the result. */
  cosines(query: Float32Array, rows: Int32Array): Float64Array {
    const { kernels, memory, width } = this;
    const start = this.scratch(2 * width + 12 * rows.length);
    const values = new Int16Array(memory.buffer, start, width).fill(0);
    const cosines = new Float64Array(memory.buffer, endOf(values), rows.length);
    const slots = new Int32Array(memory.buffer, endOf(cosines), rows.length);
    for (let index = 0; index < query.length; index++) values[index] = Math.floor(query[index]! * QUERY_SCALE + 0.5);
    this.writeAddresses(rows, slots);
    for (let from = slots.byteOffset; from < endOf(slots); from += 4 * PREFETCHED_ROWS) {
      const to = Math.min(from + 4 * PREFETCHED_ROWS, endOf(slots));
      if (rows !== this.lastRead) kernels.prefetchRows(width, from, to);
      kernels.dotProducts(start, width, from, to);
    }
    this.lastRead = rows;
    for (let index = 0; index < rows.length; index++) {
      const cosine = slots[index]! * this.scales[rows[index]!]! * (1 / QUERY_SCALE);
      cosines[index] = cosine < 1 ? cosine : 1;
    }
    return cosines;
  }

  private writeAddresses(rows: Int32Array, slots: Int32Array): void {
    const { width, blockBytes } = this;
    for (let index = 0; index < rows.length; index++) slots[index] = addressOf(rows[index]!, width, blockBytes);
  }

  private blockOf(row: number): number {
    return Math.floor(row / BLOCK_ROWS) * this.blockBytes;
  }

  private addressOf(row: number): number {
    return addressOf(row, this.width, this.blockBytes) >>> 0;
  }

  private addBlock(firstRow: number): void {
    this.scratch(0);
    // Searches have used this memory as scratch space, so it must be cleared.
    new Uint8Array(this.memory.buffer, this.blockOf(firstRow), this.width * LINE_BYTES).fill(0);
  }

  /** Returns the address of scratch space behind the last block. */
  private scratch(bytes: number): number {
    const start = Math.ceil(this.size / BLOCK_ROWS) * this.blockBytes;
    const missing = start + bytes - this.memory.buffer.byteLength;
    // Each growth makes V8 collect garbage, so the memory grows by more than is needed. Untouched pages cost nothing.
    if (missing > 0) this.memory.grow(Math.ceil((missing + start / 16) / PAGE_BYTES));
    return start;
  }
}

/**
 * Uses only 32-bit integers, since a search calls this for thousands of rows. An address past 2 GB is negative, as the
 * kernels expect.
 */
const addressOf = (row: number, width: number, blockBytes: number): number =>
  (Math.imul(row >> BLOCK_BITS, blockBytes) + Math.imul(width, LINE_BYTES + (row & (BLOCK_ROWS - 1)))) | 0;

const endOf = ({ byteOffset, byteLength }: ArrayBufferView): number => byteOffset + byteLength;

/**
 * Returns the dimensions in which the query is largest. Among values within a thousandth, the first win. Any beyond the
 * query's length are padding, in which every row agrees.
 */
function largestDimensions(query: Float32Array, count: number): number[] {
  const sizes = new Float32Array(Math.max(query.length, count));
  for (let index = 0; index < query.length; index++) sizes[index] = Math.abs(query[index]!);
  // Bisecting for the threshold takes a tenth of the time that sorting does.
  let [low, high] = [0, 1];
  for (let step = 0; step < BISECTIONS; step++) {
    const middle = (low + high) / 2;
    let larger = 0;
    for (let index = 0; index < sizes.length; index++) larger += Number(sizes[index]! > middle);
    if (larger >= count) low = middle;
    else high = middle;
  }
  const dimensions = [];
  for (let index = 0; index < sizes.length; index++) if (sizes[index]! > high) dimensions.push(index);
  for (let index = 0; dimensions.length < count; index++)
    if (sizes[index]! >= low && sizes[index]! <= high) dimensions.push(index);
  return dimensions.slice(0, count);
}
