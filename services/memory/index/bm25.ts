const K1 = 0.8;
const B = 0.75;

/** The documents that hold one term. The lists run side by side. */
export interface Postings {
  keys: number[];
  frequencies: number[];
  lengths: number[];
  /** How many hold the term, if the lists are only the best of them. */
  holders?: number;
}

export interface Corpus {
  size: number;
  totalLength: number;
}

export function idfOf({ keys, holders = keys.length }: Postings, corpus: Corpus): number {
  return Math.log(1 + (Math.max(corpus.size - holders, 0) + 0.5) / (holders + 0.5));
}

/** The score of each document that holds any of the terms. */
export function bm25(terms: Postings[], corpus: Corpus): Map<number, number> {
  const averageLength = Math.max(corpus.totalLength, 1) / Math.max(corpus.size, 1);
  const scores = new Map<number, number>();
  for (const postings of terms) {
    const { keys, frequencies, lengths } = postings;
    const idf = idfOf(postings, corpus);
    keys.forEach((key, index) => {
      const frequency = frequencies[index]!;
      const saturated = (frequency * (K1 + 1)) / (frequency + K1 * (1 - B + (B * lengths[index]!) / averageLength));
      scores.set(key, (scores.get(key) ?? 0) + idf * saturated);
    });
  }
  return scores;
}

/** Best first; of two equals, the later written. */
export function bestOf(scores: Map<number, number>, count: number): [key: number, score: number][] {
  // Bare numbers sort many times faster than entries.
  const least = new Float64Array([...scores.values()]).sort().at(-count) ?? -Infinity;
  const best: [number, number][] = [];
  scores.forEach((score, key) => score >= least && best.push([key, score]));
  return best.sort((a, b) => b[1] - a[1] || b[0] - a[0]).slice(0, count);
}
