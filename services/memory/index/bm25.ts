import { bestOf } from './best-scores.ts';
import { SCORED_THREADS } from './search-index.ts';

const K1 = 0.8;
const B = 0.75;

/** These parallel lists describe the documents that hold one term. */
export interface Postings {
  keys: number[];
  frequencies: number[];
  lengths: number[];
  /** This is the number of documents with the term, if the lists hold only the best of them. */
  holders?: number;
}

export interface Corpus {
  size: number;
  totalLength: number;
}

export const idfOf = (holders: number, size: number): number =>
  Math.log(1 + (Math.max(size - holders, 0) + 0.5) / (holders + 0.5));

export const averageLengthOf = ({ size, totalLength }: Corpus): number => Math.max(totalLength, 1) / Math.max(size, 1);

/** Returns BM25's term-frequency factor, which is then multiplied by the IDF. */
export const saturated = (frequency: number, length: number, averageLength: number): number =>
  (frequency * (K1 + 1)) / (frequency + K1 * (1 - B + (B * length) / averageLength));

/** Returns the score of each document that holds any of the terms. */
export function bm25(terms: Postings[], corpus: Corpus): Map<number, number> {
  const averageLength = averageLengthOf(corpus);
  const scores = new Map<number, number>();
  for (const { keys, frequencies, lengths, holders = keys.length } of terms) {
    const idf = idfOf(holders, corpus.size);
    keys.forEach((key, index) => {
      scores.set(key, (scores.get(key) ?? 0) + idf * saturated(frequencies[index]!, lengths[index]!, averageLength));
    });
  }
  return scores;
}

/** Scores each thread as one document, and returns the best. `frequencies` has each term's frequency by thread. */
export function scoreThreads(
  frequencies: Map<number, number>[],
  lengthOf: (thread: number) => number,
  corpus: Corpus,
): Map<number, number> {
  const terms = frequencies.map((byThread) => {
    const keys = [...byThread.keys()];
    return { keys, frequencies: [...byThread.values()], lengths: keys.map(lengthOf) };
  });
  return new Map(bestOf(bm25(terms, corpus), SCORED_THREADS));
}
