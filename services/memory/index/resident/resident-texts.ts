import { BestScores } from '../best-scores.ts';
import { averageLengthOf, idfOf, saturated, scoreThreads } from '../bm25.ts';
import { isFiltered, type Scope } from '../scope.ts';
import {
  MOST_TERMS,
  type Candidate,
  type KeywordHit,
  type KeywordMatches,
  type TermCounts,
  type TextIndex,
} from '../search-index.ts';
import type { Documents } from './documents.ts';
import { frequencyOf, holds, rowOf } from './postings.ts';
import { grown } from './row-set.ts';

/** Each row's score, and the rows that have one. Searches share them, since scoring never yields. */
let scores = new Float64Array();
let scored = new Int32Array();

const sum = <Item>(items: Item[], valueOf: (item: Item) => number): number =>
  items.reduce((total, item) => total + valueOf(item), 0);

/** Several projects' documents in memory, searched as one corpus. */
export class ResidentTexts implements TextIndex {
  constructor(private readonly projects: Documents[]) {}

  search(queryTerms: string[], scope: Scope, limit: number): Promise<KeywordMatches> {
    const { projects } = this;
    const size = this.size();
    const averageLength = averageLengthOf({ size, totalLength: sum(projects, ({ corpus }) => corpus.totalLength) });
    const weights = new Map<string, number>();
    for (const term of [...new Set(queryTerms)].slice(0, MOST_TERMS)) {
      const holders = scope.asOf
        ? sum(projects, ({ terms }) => terms.get(term)?.postings.length ?? 0)
        : this.holdersOf(term);
      if (holders > 0) weights.set(term, idfOf(holders, size));
    }
    const hits = projects
      .flatMap((documents) => bestIn(documents, weights, averageLength, scope, limit))
      .sort((a, b) => b.score - a.score || b.doc - a.doc)
      .slice(0, limit);
    return Promise.resolve({ hits, weights, threadScores: this.threadScores([...weights.keys()], scope) });
  }

  describe(docs: number[], scope: Scope, centres: number[] = []): Promise<Candidate[]> {
    const candidates = this.projects.flatMap((documents) => {
      const neighbours = documents.rowsOf(centres).flatMap((row) => documents.neighboursOf(row));
      const rows = new Int32Array(new Set([...documents.rowsOf(docs), ...neighbours])).sort();
      return [...rows].filter(documents.inScope(scope)).map((row) => documents.candidateAt(row));
    });
    return Promise.resolve(candidates.sort((a, b) => a.doc - b.doc));
  }

  wordsOf(docs: number[]): Promise<Map<number, string[]>> {
    const words = new Map<number, string[]>();
    for (const documents of this.projects)
      for (const row of documents.rowsOf(docs)) words.set(documents.columns.doc[row]!, documents.words.of(row));
    return Promise.resolve(words);
  }

  count(terms: string[]): Promise<TermCounts> {
    return Promise.resolve({ holders: new Map(terms.map((term) => [term, this.holdersOf(term)])), size: this.size() });
  }

  private size(): number {
    return sum(this.projects, ({ corpus }) => corpus.size);
  }

  private holdersOf(term: string): number {
    return sum(this.projects, ({ terms }) => terms.get(term)?.current ?? 0);
  }

  private threadScores(terms: string[], { asOf }: Scope): Map<number, number> {
    const projects = this.projects.filter(({ threads }) => threads.size > 0);
    if (projects.length === 0) return new Map();
    const frequencies = terms.map((term) => {
      const byThread = new Map<number, number>();
      for (const { terms, columns } of projects) {
        for (const posting of terms.get(term)?.postings ?? []) {
          const key = columns.threadKey[rowOf(posting)]!;
          if (key >= 0 && (asOf || columns.isCurrent[rowOf(posting)]))
            byThread.set(key, (byThread.get(key) ?? 0) + frequencyOf(posting));
        }
      }
      return byThread;
    });
    return scoreThreads(frequencies, (key) => sum(projects, ({ threads }) => threads.get(key)?.length ?? 0), {
      size: sum(projects, ({ threads }) => threads.size),
      totalLength: sum(projects, ({ threadedLength }) => threadedLength),
    });
  }
}

/** Scores every posting of the terms, which takes a few nanoseconds each. */
function bestIn(
  documents: Documents,
  weights: Map<string, number>,
  averageLength: number,
  scope: Scope,
  limit: number,
): KeywordHit[] {
  if (scores.length < documents.size) [scores, scored] = [grown(scores, documents.size), grown(scored, documents.size)];
  const { doc, length, isCurrent } = documents.columns;
  let count = 0;
  for (const [term, idf] of weights)
    count = addScores(documents.terms.get(term)?.postings ?? [], idf, length, averageLength, count);
  const best = takeBest(count, limit, isFiltered(scope) ? documents.inScope(scope) : (row) => isCurrent[row] === 1);
  const lists = [...weights.keys()].map((term) => ({ term, postings: documents.terms.get(term)?.postings ?? [] }));
  return best.entries().map(({ key: row, score }) => {
    const terms = new Set<string>();
    for (const { term, postings } of lists) if (holds(postings, row)) terms.add(term);
    return { doc: doc[row]!, score, terms };
  });
}

/** Gives how many rows have a score now. */
function addScores(postings: number[], idf: number, lengths: Int32Array, averageLength: number, count: number): number {
  for (let index = 0; index < postings.length; index++) {
    const posting = postings[index]!;
    const row = rowOf(posting);
    if (scores[row] === 0) scored[count++] = row;
    scores[row]! += idf * saturated(frequencyOf(posting), lengths[row]!, averageLength);
  }
  return count;
}

/** Also clears the scores for the next search. */
function takeBest(count: number, limit: number, isWanted: (row: number) => boolean): BestScores {
  const best = new BestScores(limit);
  for (let index = count - 1; index >= 0; index--) {
    const row = scored[index]!;
    if (scores[row]! >= best.least && isWanted(row)) best.offer(row, scores[row]!);
    scores[row] = 0;
  }
  return best;
}
