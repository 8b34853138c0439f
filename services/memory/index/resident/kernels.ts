import { compile } from 'watr';

// These are the inner loops of a vector search. WebAssembly's SIMD runs them five to ten times as fast as JavaScript.
// All arguments are counts, or byte addresses in the instance's memory.

/** The sign bits of this many rows in one dimension form a line. Shorter lines read memory at half the speed. */
export const BLOCK_ROWS = 4096;
export const BLOCK_BITS = Math.log2(BLOCK_ROWS);
export const LINE_BYTES = BLOCK_ROWS / 8;
/** A row's count of agreements has this many binary digits. */
export const DIGITS = 8;
const CACHE_LINE_BYTES = 64;

export interface Kernels {
  /**
   * Counts, for every row, in how many of some dimensions its sign agrees with the query's.
   *
   * A block starts with one line for each dimension. `lines` lists, for a multiple of four dimensions, two 32-bit values:
   * the line's offset in a block, and -1 where the query is negative. The counts are written to `out` as `DIGITS` bit sets.
   */
  countAgreements(blocks: number, blockBytes: number, lines: number, end: number, out: number): void;
  /** Counts the rows that are in both of two bit sets. */
  countShared(set: number, other: number, bytes: number): number;
  /** Takes the rows that are also in `digit` out of `undecided`, and adds them to `chosen`. */
  chooseOnes(undecided: number, digit: number, chosen: number, bytes: number): void;
  /** Leaves in `undecided` only the rows that are also in `digit`. */
  keepOnes(undecided: number, digit: number, bytes: number): void;
  /** Brings the vectors at the 32-bit addresses from `rows` to `end` into the processor's cache. */
  prefetchRows(dimensions: number, rows: number, end: number): void;
  /**
   * Replaces each 32-bit address from `rows` to `end` by the dot product of the 8-bit vector there with a 16-bit query.
   * `dimensions` is a multiple of 16.
   */
  dotProducts(query: number, dimensions: number, rows: number, end: number): void;
}

const repeat = (from: number, to: number, code: (nth: number) => string): string =>
  Array.from({ length: to - from }, (_, index) => code(from + index)).join('\n');

/**
 * Computes one bit for each of 128 rows, which says whether it agrees with the query in the nth dimension from `$line`
 * on.
 */
const agreement = (nth: number): string => `
  (v128.xor (v128.load (i32.add (local.get $rows) (i32.load offset=${8 * nth} (local.get $line))))
            (v128.load32_splat offset=${8 * nth + 4} (local.get $line)))`;

/**
 * This is a full adder on 128 counters at once. It adds the bits `$a` and `$b` to a digit, and leaves the carry in
 * `carry`.
 */
const addTo = (digit: number, a: string, b: string, carry: string): string => `
  (local.set $a ${a}) (local.set $b ${b})
  (local.set $odd (v128.xor (local.get $a) (local.get $b)))
  (local.set ${carry} (v128.or (v128.and (local.get $a) (local.get $b)) (v128.and (local.get $odd) (local.get $digit${digit}))))
  (local.set $digit${digit} (v128.xor (local.get $digit${digit}) (local.get $odd)))`;

const carryInto = (digit: number): string => `
  (local.set $a (local.get $carry))
  (local.set $carry (v128.and (local.get $a) (local.get $digit${digit})))
  (local.set $digit${digit} (v128.xor (local.get $a) (local.get $digit${digit})))`;

/** Runs `code` for each 128 rows of some bit sets, from their end. */
const overSets = (code: string): string => `
  (loop $eachLane
    (local.set $bytes (i32.sub (local.get $bytes) (i32.const 16)))
    ${code}
    (br_if $eachLane (local.get $bytes)))`;
const placeIn = (set: string): string => `(i32.add (local.get ${set}) (local.get $bytes))`;
const laneOf = (set: string): string => `(v128.load ${placeIn(set)})`;

const SUM_OF_LANES = `(i32.add
  (i32.add (i32x4.extract_lane 0 (local.get $sums)) (i32x4.extract_lane 1 (local.get $sums)))
  (i32.add (i32x4.extract_lane 2 (local.get $sums)) (i32x4.extract_lane 3 (local.get $sums))))`;

/**
 * WebAssembly has no prefetch instruction. Loads in a tight loop serve instead, since their waits for memory overlap.
 */
const prefetch = (address: string): string =>
  `(global.set $prefetched (i32.xor (global.get $prefetched) (i32.load8_u ${address})))`;

const SOURCE = `(module
  (import "index" "memory" (memory 1))
  (global $prefetched (mut i32) (i32.const 0))

  (func (export "countAgreements")
    (param $blocks i32) (param $blockBytes i32) (param $lines i32) (param $end i32) (param $out i32)
    (local $block i32) (local $setBytes i32) (local $lane i32) (local $rows i32) (local $line i32)
    (local $a v128) (local $b v128) (local $odd v128) (local $carry v128) (local $otherCarry v128)
    ${repeat(0, DIGITS, (digit) => `(local $digit${digit} v128)`)}
    (local.set $setBytes (i32.mul (local.get $blocks) (i32.const ${LINE_BYTES})))
    (loop $eachBlock
      (local.set $line (local.get $lines))
      (loop $eachLine
        (local.set $rows (i32.add (local.get $block) (i32.load (local.get $line))))
        ${repeat(0, LINE_BYTES / CACHE_LINE_BYTES, (nth) => prefetch(`offset=${nth * CACHE_LINE_BYTES} (local.get $rows)`))}
        (br_if $eachLine (i32.lt_u (local.tee $line (i32.add (local.get $line) (i32.const 8))) (local.get $end))))
      (local.set $lane (i32.const 0))
      (loop $eachLane
        (local.set $rows (i32.add (local.get $block) (local.get $lane)))
        (local.set $line (local.get $lines))
        ${repeat(0, DIGITS, (digit) => `(local.set $digit${digit} (v128.const i64x2 0 0))`)}
        (loop $eachFourDimensions
          ${addTo(0, agreement(0), agreement(1), '$carry')}
          ${addTo(0, agreement(2), agreement(3), '$otherCarry')}
          ${addTo(1, '(local.get $carry)', '(local.get $otherCarry)', '$carry')}
          ${repeat(2, DIGITS, carryInto)}
          (br_if $eachFourDimensions (i32.lt_u (local.tee $line (i32.add (local.get $line) (i32.const 32))) (local.get $end))))
        ${repeat(0, DIGITS, (digit) => `(v128.store (i32.add (local.get $out) (i32.mul (local.get $setBytes) (i32.const ${digit}))) (local.get $digit${digit}))`)}
        (local.set $out (i32.add (local.get $out) (i32.const 16)))
        (br_if $eachLane (i32.lt_u (local.tee $lane (i32.add (local.get $lane) (i32.const 16))) (i32.const ${LINE_BYTES}))))
      (local.set $block (i32.add (local.get $block) (local.get $blockBytes)))
      (br_if $eachBlock (local.tee $blocks (i32.sub (local.get $blocks) (i32.const 1))))))

  (func (export "countShared") (param $set i32) (param $other i32) (param $bytes i32) (result i32) (local $sums v128)
    ${overSets(`(local.set $sums (i32x4.add (local.get $sums) (i32x4.extadd_pairwise_i16x8_u (i16x8.extadd_pairwise_i8x16_u
      (i8x16.popcnt (v128.and ${laneOf('$set')} ${laneOf('$other')}))))))`)}
    ${SUM_OF_LANES})

  (func (export "chooseOnes") (param $undecided i32) (param $digit i32) (param $chosen i32) (param $bytes i32)
    ${overSets(`
      (v128.store ${placeIn('$chosen')} (v128.or ${laneOf('$chosen')} (v128.and ${laneOf('$undecided')} ${laneOf('$digit')})))
      (v128.store ${placeIn('$undecided')} (v128.andnot ${laneOf('$undecided')} ${laneOf('$digit')}))`)})

  (func (export "keepOnes") (param $undecided i32) (param $digit i32) (param $bytes i32)
    ${overSets(`(v128.store ${placeIn('$undecided')} (v128.and ${laneOf('$undecided')} ${laneOf('$digit')}))`)})

  (func (export "prefetchRows") (param $dimensions i32) (param $rows i32) (param $end i32) (local $offset i32)
    (loop $eachRow
      (local.set $offset (i32.const 0))
      (loop $eachLine
        ${prefetch('(i32.add (i32.load (local.get $rows)) (local.get $offset))')}
        (br_if $eachLine (i32.lt_u (local.tee $offset (i32.add (local.get $offset) (i32.const ${CACHE_LINE_BYTES}))) (local.get $dimensions))))
      (br_if $eachRow (i32.lt_u (local.tee $rows (i32.add (local.get $rows) (i32.const 4))) (local.get $end)))))

  (func (export "dotProducts") (param $query i32) (param $dimensions i32) (param $rows i32) (param $end i32)
    (local $code i32) (local $lastCode i32) (local $value i32) (local $sums v128)
    (loop $eachRow
      (local.set $lastCode (i32.add (local.tee $code (i32.load (local.get $rows))) (local.get $dimensions)))
      (local.set $value (local.get $query))
      (local.set $sums (v128.const i64x2 0 0))
      (loop $eachSixteenDimensions
        (local.set $sums (i32x4.add (local.get $sums) (i32x4.add
          (i32x4.dot_i16x8_s (v128.load8x8_s (local.get $code)) (v128.load (local.get $value)))
          (i32x4.dot_i16x8_s (v128.load8x8_s offset=8 (local.get $code)) (v128.load offset=16 (local.get $value))))))
        (local.set $value (i32.add (local.get $value) (i32.const 32)))
        (br_if $eachSixteenDimensions (i32.lt_u (local.tee $code (i32.add (local.get $code) (i32.const 16))) (local.get $lastCode))))
      (i32.store (local.get $rows) ${SUM_OF_LANES})
      (br_if $eachRow (i32.lt_u (local.tee $rows (i32.add (local.get $rows) (i32.const 4))) (local.get $end))))))`;

let compiled: WebAssembly.Module | undefined;

/** Each kernel must be called with at least one block, dimension or row. */
export function kernelsOn(memory: WebAssembly.Memory): Kernels {
  compiled ??= new WebAssembly.Module(compile(SOURCE));
  return new WebAssembly.Instance(compiled, { index: { memory } }).exports as Kernels;
}
