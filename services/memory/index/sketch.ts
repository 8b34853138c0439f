/** The signs of many vectors, a bit for each dimension: 48 bytes a passage, and enough to tell which are worth reading. */
export class Sketch {
  lastKey = 0;
  private readonly blocks: { keys: number[]; bits: Uint8Array }[] = [];

  get size(): number {
    return this.blocks.reduce((sum, { keys }) => sum + keys.length, 0);
  }

  /** `bits` holds one row for each key, highest bit first. Keys only grow, and those already held are passed over. */
  append(keys: number[], bits: Uint8Array): void {
    const firstNew = keys.findIndex((key) => key > this.lastKey);
    if (firstNew < 0) return;
    let block = { keys: keys.slice(firstNew), bits: bits.subarray((firstNew * bits.length) / keys.length) };
    // Joins blocks of like size, so that many small appends neither copy everything nor leave many blocks.
    while ((this.blocks.at(-1)?.keys.length ?? Infinity) <= block.keys.length) {
      const earlier = this.blocks.pop()!;
      block = { keys: earlier.keys.concat(block.keys), bits: Buffer.concat([earlier.bits, block.bits]) };
    }
    this.blocks.push(block);
    this.lastKey = keys.at(-1)!;
  }

  /** The keys of the `count` vectors whose signs agree best with the query, each dimension weighed by the query's value. */
  shortlist(query: Float32Array, count: number): number[] {
    const width = Math.ceil(query.length / 8);
    const agreement = agreementByByte(query, width);
    const scores = new Float32Array(this.size);
    let row = 0;
    for (const { bits } of this.blocks) {
      for (let start = 0; start < bits.length; start += width) {
        let score = 0;
        for (let byte = 0; byte < width; byte++) score += agreement[byte * 256 + bits[start + byte]!]!;
        scores[row++] = score;
      }
    }
    const least = scores.toSorted()[Math.max(0, scores.length - count)] ?? 0;
    const [above, tied]: [number[], number[]] = [[], []];
    row = 0;
    for (const { keys } of this.blocks) {
      for (const key of keys) {
        const score = scores[row++]!;
        if (score >= least) (score > least ? above : tied).push(key);
      }
    }
    return above.concat(tied.reverse()).slice(0, count);
  }
}

/** For each byte of a row and each value that it can have, the sum of the query's values where its bits are set. */
function agreementByByte(query: Float32Array, width: number): Float32Array {
  const table = new Float32Array(width * 256);
  for (let byte = 0; byte < width; byte++) {
    for (let value = 1; value < 256; value++) {
      const lowestBit = value & -value;
      table[byte * 256 + value] =
        table[byte * 256 + (value ^ lowestBit)]! + (query[byte * 8 + Math.clz32(lowestBit) - 24] ?? 0);
    }
  }
  return table;
}
