import { grown } from './row-set.ts';

const BYTES_PER_WORD = 100;

/**
 * Stores a list of words for each row. Words are stored as numbers, so that a million lists cost the garbage collector
 * nothing.
 */
export class WordLists {
  private readonly words: string[] = [];
  private readonly numbers = new Map<string, number>();
  /** `lists` holds all lists one after the other, and `ends` holds where each ends. */
  private lists = new Int32Array();
  private ends = new Int32Array();
  private rows = 0;

  get bytes(): number {
    return this.lists.byteLength + this.ends.byteLength + this.words.length * BYTES_PER_WORD;
  }

  /** Adds the next row's list. */
  add(words: string[]): void {
    let end = this.startOf(this.rows);
    if (end + words.length > this.lists.length) this.lists = grown(this.lists, end + words.length);
    if (this.rows >= this.ends.length) this.ends = grown(this.ends, this.rows + 1);
    for (const word of words) this.lists[end++] = this.numbers.get(word) ?? this.number(word);
    this.ends[this.rows++] = end;
  }

  of(row: number): string[] {
    const words = [];
    for (let place = this.startOf(row); place < this.ends[row]!; place++) words.push(this.words[this.lists[place]!]!);
    return words;
  }

  private startOf(row: number): number {
    return row > 0 ? this.ends[row - 1]! : 0;
  }

  private number(word: string): number {
    // A word that was cut out of a text would keep that whole text in memory.
    const copy = structuredClone(word);
    this.numbers.set(copy, this.words.length);
    return this.words.push(copy) - 1;
  }
}
