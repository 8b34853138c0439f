/** A posting is one number: its row, plus its frequency as a fraction. An array of those costs the garbage collector nothing. */
const FREQUENCY_SCALE = 2 ** 20;
const BYTES = { term: 160, posting: 10 };

export const rowOf = (posting: number): number => posting | 0;
export const frequencyOf = (posting: number): number => (posting - rowOf(posting)) * FREQUENCY_SCALE;

interface PostingList {
  /** The postings are in the order of their rows, and include those of replaced versions. */
  postings: number[];
  /** This many of the postings belong to current versions. */
  current: number;
}

/** Maps each term to the rows that hold it. Rows must be added in order. */
export class InvertedIndex {
  bytes = 0;
  private readonly lists = new Map<string, PostingList>();

  get(term: string): PostingList | undefined {
    return this.lists.get(term);
  }

  add(term: string, row: number, frequency: number, isCurrent: boolean): void {
    const posting = row + Math.min(frequency, FREQUENCY_SCALE - 1) / FREQUENCY_SCALE;
    const list = this.lists.get(term);
    this.bytes += list ? BYTES.posting : BYTES.term;
    if (!list) return void this.lists.set(term, { postings: [posting], current: Number(isCurrent) });
    list.postings.push(posting);
    list.current += Number(isCurrent);
  }

  /** Records that one of the term's rows has been replaced. */
  retire(term: string): void {
    this.lists.get(term)!.current--;
  }
}

export function holds(postings: number[], row: number): boolean {
  const place = firstAtLeast(postings, postings.length, row);
  return place < postings.length && rowOf(postings[place]!) === row;
}

/**
 * Returns the index of the first value that is at least `wanted`, by binary search among the first `length` ascending
 * values.
 */
export function firstAtLeast(values: ArrayLike<number>, length: number, wanted: number): number {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle]! < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}
