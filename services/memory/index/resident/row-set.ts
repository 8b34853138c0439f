/** Stores a set of row numbers as one bit each. */
export class RowSet {
  words: Int32Array;
  size = 0;

  constructor(rows = 0) {
    this.words = new Int32Array(Math.ceil(rows / 32));
  }

  add(row: number): void {
    if (row >> 5 >= this.words.length) this.words = grown(this.words, (row >> 5) + 1);
    this.size += 1 - ((this.words[row >> 5]! >>> row) & 1);
    this.words[row >> 5]! |= 1 << row;
  }

  delete(row: number): void {
    if (row >> 5 >= this.words.length) return;
    this.size -= (this.words[row >> 5]! >>> row) & 1;
    this.words[row >> 5]! &= ~(1 << row);
  }

  rows(): Int32Array {
    const rows = new Int32Array(this.size);
    listRows(this.words, rows);
    return rows;
  }
}

/** Fills a list with the rows of a bit set, the last first, until either ends. */
export function listRows(words: Int32Array, rows: Int32Array): void {
  let found = 0;
  for (let word = words.length - 1; word >= 0 && found < rows.length; word--) {
    for (let bits = words[word]!; bits !== 0 && found < rows.length;) {
      const bit = 31 - Math.clz32(bits);
      rows[found++] = 32 * word + bit;
      bits ^= 1 << bit;
    }
  }
}

/** Returns a copy with room for `length` values, and for half as many again. */
export function grown<Values extends Int32Array | Float32Array | Float64Array | Uint8Array>(
  values: Values,
  length: number,
): Values {
  const larger = new (values.constructor as new (length: number) => Values)(Math.ceil(1.5 * length) + 16);
  larger.set(values);
  return larger;
}
