const BLOCK = 32;
/** A row is judged by this many of the query's dimensions, the largest. Its count of agreements then fits seven bits. */
const TELLING = 124;
const OVERFLOW = 128;
const SAMPLED_BLOCKS = 128;

/**
 * Vectors' signs turned on their side: a word holds one dimension of 32 rows, so that one pass counts for all 32 how
 * often they agree with a query. That is several times faster than reading each row, and good enough to drop most.
 */
export class SignSieve {
  private words = new Int32Array();
  private dimensions = 0;
  private size = 0;

  add(vector: Float32Array): void {
    this.dimensions = vector.length;
    const [start, bit] = [Math.floor(this.size / BLOCK) * vector.length, this.size++ % BLOCK];
    if (start === this.words.length) {
      const grown = new Int32Array(Math.ceil(1 + (1.5 * this.size) / BLOCK) * vector.length);
      grown.set(this.words);
      this.words = grown;
    }
    for (let index = 0; index < vector.length; index++) this.words[start + index]! |= Number(vector[index]! > 0) << bit;
  }

  /** About `count` rows, in order: all that agree with the query at least so often. A sample says how often that is. */
  likeliest(query: Int16Array, count: number): number[] {
    const largest = [...query.keys()].sort((a, b) => Math.abs(query[b]!) - Math.abs(query[a]!));
    const telling = Int32Array.from(largest.slice(0, Math.min(TELLING, query.length & ~3))).sort();
    const flips = telling.map((dimension) => (query[dimension]! > 0 ? 0 : -1));
    const stride = Math.ceil(this.size / BLOCK / SAMPLED_BLOCKS);
    let least = 0;
    for (let step = OVERFLOW / 2; step >= 1; step /= 2)
      if (this.agreeing(telling, flips, least + step, stride).length * stride >= count) least += step;
    return this.agreeing(telling, flips, Math.max(least, 1), 1);
  }

  /** Each of `ones` to `sixtyFours` is one binary digit of 32 counters, which start so that `least` makes them overflow. */
  private agreeing(telling: Int32Array, flips: Int32Array, least: number, stride: number): number[] {
    const { words, dimensions, size } = this;
    const digit = (place: number): number => -(((OVERFLOW - least) >> place) & 1);
    const rows: number[] = [];
    for (let block = 0; block * BLOCK < size; block += stride) {
      const start = block * dimensions;
      let ones = digit(0),
        twos = digit(1),
        fours = digit(2),
        eights = digit(3),
        sixteens = digit(4),
        thirtyTwos = digit(5),
        sixtyFours = digit(6),
        passed = 0;
      for (let index = 0; index < telling.length; index += 4) {
        const a = words[start + telling[index]!]! ^ flips[index]!;
        const b = words[start + telling[index + 1]!]! ^ flips[index + 1]!;
        const c = words[start + telling[index + 2]!]! ^ flips[index + 2]!;
        const d = words[start + telling[index + 3]!]! ^ flips[index + 3]!;
        const first = (a & b) | ((a ^ b) & ones);
        ones ^= a ^ b;
        const second = (c & d) | ((c ^ d) & ones);
        ones ^= c ^ d;
        const toFours = (first & second) | ((first ^ second) & twos);
        const toEights = fours & toFours;
        const toSixteens = eights & toEights;
        const toThirtyTwos = sixteens & toSixteens;
        const toSixtyFours = thirtyTwos & toThirtyTwos;
        passed |= sixtyFours & toSixtyFours;
        twos ^= first ^ second;
        fours ^= toFours;
        eights ^= toEights;
        sixteens ^= toSixteens;
        thirtyTwos ^= toThirtyTwos;
        sixtyFours ^= toSixtyFours;
      }
      for (; passed !== 0; passed &= passed - 1) {
        const row = block * BLOCK + 31 - Math.clz32(passed & -passed);
        if (row < size) rows.push(row);
      }
    }
    return rows;
  }
}
