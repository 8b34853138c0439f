import { BestScores } from '../best-scores.ts';
import { averageLengthOf, idfOf, saturated, scoreThreads } from '../bm25.ts';
import { isFiltered, type Scope } from '../scope.ts';
import {
  MAX_TERMS,
  type Candidate,
  type KeywordHit,
  type KeywordMatches,
  type TermCounts,
  type TextIndex,
} from '../search-index.ts';
import type { Documents } from './documents.ts';
import { frequencyOf, holds, rowOf } from './postings.ts';

/** Rows are scored this many at a time, which keeps their scores in the processor's cache. */
const WINDOW = 4096;
/**
 * These hold each row's score in the window, and the rows that have one. Searches can share them, since scoring never
 * yields.
 */
const SCRATCH = { scores: new Float64Array(WINDOW), scored: new Int32Array(WINDOW) };

interface Cursor {
  term: string;
  idf: number;
  postings: number[];
  /** The postings before this are still to be read. */
  end: number;
}

const sum = <Item>(items: Item[], valueOf: (item: Item) => number): number =>
  items.reduce((total, item) => total + valueOf(item), 0);

/** Searches several projects' documents in memory as one corpus. */
export class ResidentTexts implements TextIndex {
  constructor(private readonly projects: Documents[]) {}

  search(queryTerms: string[], scope: Scope, limit: number): Promise<KeywordMatches> {
    const { projects } = this;
    const size = this.size();
    const averageLength = averageLengthOf({ size, totalLength: sum(projects, ({ corpus }) => corpus.totalLength) });
    const weights = new Map<string, number>();
    for (const term of [...new Set(queryTerms)].slice(0, MAX_TERMS)) {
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
  const { doc, length, isCurrent } = documents.columns;
  const { scores, scored } = SCRATCH;
  const isWanted = isFiltered(scope) ? documents.inScope(scope) : (row: number) => isCurrent[row] === 1;
  const cursors = [...weights].map(([term, idf]): Cursor => {
    const postings = documents.terms.get(term)?.postings ?? [];
    return { term, idf, postings, end: postings.length };
  });
  const best = new BestScores(limit);
  for (let start = documents.size - WINDOW; start > -WINDOW; start -= WINDOW) {
    let count = 0;
    for (const cursor of cursors) count = addScores(cursor, start, length, averageLength, count);
    for (let index = 0; index < count; index++) {
      const place = scored[index]!;
      if (scores[place]! >= best.least && isWanted(start + place)) best.offer(start + place, scores[place]!);
      scores[place] = 0;
    }
  }
  return best.entries().map(({ key: row, score }) => {
    const terms = new Set<string>();
    for (const { term, postings } of cursors) if (holds(postings, row)) terms.add(term);
    return { doc: doc[row]!, score, terms };
  });
}

/** Reads a term's postings back to the window's first row, and returns how many rows have a score. */
function addScores(cursor: Cursor, start: number, lengths: Int32Array, averageLength: number, count: number): number {
  const { scores, scored } = SCRATCH;
  const { postings, idf } = cursor;
  let index = cursor.end - 1;
  for (; index >= 0 && postings[index]! >= start; index--) {
    const posting = postings[index]!;
    const row = rowOf(posting);
    if (scores[row - start] === 0) scored[count++] = row - start;
    scores[row - start]! += idf * saturated(frequencyOf(posting), lengths[row]!, averageLength);
  }
  cursor.end = index + 1;
  return count;
}
