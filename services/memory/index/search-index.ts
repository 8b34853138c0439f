import type { Scope } from './scope.ts';

// These interfaces cover what a search reads before it has its results. `resident/` answers from this process's memory,
// and `stored/` from Postgres or Qdrant while a project is not loaded. A property test checks that both return the
// same.

/** Only this many of a query's terms are looked up. */
export const MAX_TERMS = 52;
/** This many turns before and after a memory count as its neighbours. */
export const NEIGHBOUR_REACH = 2;
/** Only the best threads get a score. */
export const SCORED_THREADS = 50;
/**
 * A later passage is discounted, because a text states its subject first, and the best of many later passages is partly
 * luck.
 */
export const LATER_PASSAGE_DISCOUNT = 0.05;

export interface KeywordHit {
  doc: number;
  score: number;
  terms: Set<string>;
}

export interface KeywordMatches {
  /** The best hit comes first. */
  hits: KeywordHit[];
  /** This holds the BM25 score of each thread, read as one document. */
  threadScores: Map<number, number>;
  /** This holds the IDF of each term that was found. */
  weights: Map<string, number>;
}

export const NO_MATCHES: KeywordMatches = { hits: [], threadScores: new Map(), weights: new Map() };

/** A candidate holds what ranking needs to know of a memory, without its text. Times are in milliseconds. */
export interface Candidate {
  doc: number;
  id: string;
  sequence: number;
  threadKey: number | null;
  threadPosition: number | null;
  speaker: string | null;
  tags: string[];
  paths: string[];
  importance: number;
  /** The length is counted in terms. */
  length: number;
  occurredAt: number;
  /** This equals `timeOf`: the time that the writer gave, or else the time of the last change to the text. */
  statedAt: number;
  stale: boolean;
  markedWrong: boolean;
  /** This is true if the memory has been superseded. */
  retired: boolean;
  /** A note is a standalone memory that somebody wrote or said. */
  kind: 'note' | 'commit' | 'other';
  /** This is null unless the memory is a turn of a conversation. */
  novelty: number | null;
  asks: boolean;
  tellsTime: boolean;
}

export interface TermCounts {
  /** This counts, for each term, the current memories that hold it. */
  holders: Map<string, number>;
  /** This is the number of active memories. */
  size: number;
}

export interface PassageHit {
  doc: number;
  /** This is the passage's number within its memory. */
  chunk: number;
  cosine: number;
}

/** A hit is a memory's best passage. */
export interface VectorHit extends PassageHit {
  /** Hits are ranked by this: the cosine, less a discount if the passage is not the memory's first. */
  closeness: number;
}

/** A text index holds the terms and fields of some projects' memories. */
export interface TextIndex {
  search(terms: string[], scope: Scope, limit: number): Promise<KeywordMatches>;
  /** Returns `docs` and the thread neighbours of `centres`, as far as they are in scope, in the order of their docs. */
  describe(docs: number[], scope: Scope, centres?: number[]): Promise<Candidate[]>;
  /** Returns the result of `comparedWordsOf` for each doc that is a statement. */
  wordsOf(docs: number[]): Promise<Map<number, string[]>>;
  count(terms: string[]): Promise<TermCounts>;
}

/** A passage index holds the unit vectors of some projects' passages, in one model's space. */
export interface PassageIndex {
  /** Returns the nearest memories, each by its best passage, best first. */
  nearest(vector: Float32Array, scope: Scope, limit: number): Promise<VectorHit[]>;
  /**
   * Returns an index for lookups near a query's results. In a large project it holds only the passages near the query.
   */
  around(query: Float32Array): PassageIndex;
  /** Returns the cosine between each doc and the mean of the examples, by their first passages. */
  similarityTo(examples: number[], docs: number[]): Promise<Map<number, number>>;
  /** Returns the vector of a version's first passage, or undefined if it is not embedded yet. */
  openingOf(doc: number): Promise<Float32Array | undefined>;
}

export const closestFirst = (a: VectorHit, b: VectorHit): number => b.closeness - a.closeness || b.doc - a.doc;

/**
 * Returns whether a memory states something that a later note could change. Conversation turns and commits only record
 * the past.
 */
export const isStatement = ({ kind, threadKey, speaker }: Pick<Candidate, 'kind' | 'threadKey' | 'speaker'>): boolean =>
  kind !== 'commit' && !(threadKey !== null && speaker);
