const [K1, B] = [1.2, 0.75];
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

/** Builds a plain BM25 index. It returns a function from a query to the indexes of the texts that share a word with it, best first. */
export function bm25Over(texts) {
  const documents = texts.map(wordsOf).map((words) => ({
    length: words.length,
    counts: words.reduce((counts, word) => counts.set(word, (counts.get(word) ?? 0) + 1), new Map()),
  }));
  const average = documents.reduce((sum, { length }) => sum + length, 0) / documents.length;
  return (query) => {
    const scores = documents.map(() => 0);
    for (const word of new Set(wordsOf(query))) {
      const holders = documents.filter(({ counts }) => counts.has(word)).length;
      const idf = Math.log(1 + (documents.length - holders + 0.5) / (holders + 0.5));
      for (const [index, { counts, length }] of documents.entries()) {
        const count = counts.get(word) ?? 0;
        scores[index] += (idf * count * (K1 + 1)) / (count + K1 * (1 - B + (B * length) / average));
      }
    }
    return [...scores.keys()].filter((index) => scores[index] > 0).sort((a, b) => scores[b] - scores[a]);
  };
}
