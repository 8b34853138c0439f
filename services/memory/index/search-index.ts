import type { Scope } from './scope.ts';

// What a search reads before it has its winners. `resident/` answers from this process's memory, and `stored/` from
// Postgres or Qdrant while a project is not there. A property test holds the two to the same answers.

/** Only so many of a query's terms are looked up. */
export const MOST_TERMS = 52;
/** How many turns before and after a memory count as its neighbours. */
export const NEIGHBOUR_REACH = 2;
/** Only the best threads get a score. */
export const SCORED_THREADS = 50;
/** A text says what it is about at its start, and the best of many later passages is partly luck. */
export const LATER_PASSAGE_DISCOUNT = 0.05;

export interface KeywordHit {
  doc: number;
  score: number;
  terms: Set<string>;
}

export interface KeywordMatches {
  /** Best first. */
  hits: KeywordHit[];
  /** The BM25 of each thread, read as one document. */
  threadScores: Map<number, number>;
  /** The IDF of each term that was found. */
  weights: Map<string, number>;
}

export const NO_MATCHES: KeywordMatches = { hits: [], threadScores: new Map(), weights: new Map() };

/** What ranking needs to know of a memory, without its text. Times are in milliseconds. */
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
  /** In terms. */
  length: number;
  occurredAt: number;
  /** The same as `timeOf`: when it happened if the writer said so, and otherwise when it was last worded. */
  statedAt: number;
  stale: boolean;
  markedWrong: boolean;
  /** It has been superseded. */
  retired: boolean;
  /** A note is what somebody wrote or said as a whole. */
  kind: 'note' | 'commit' | 'other';
  /** Null unless it is a turn of a conversation. */
  novelty: number | null;
  asks: boolean;
  tellsTime: boolean;
}

export interface TermCounts {
  /** For each term, how many current memories hold it. */
  holders: Map<string, number>;
  /** How many active memories there are. */
  size: number;
}

export interface PassageHit {
  doc: number;
  /** The passage's number in its memory. */
  chunk: number;
  cosine: number;
}

/** A memory's best passage. */
export interface VectorHit extends PassageHit {
  /** What it ranks by: the cosine, less a little if that passage is not the first. */
  closeness: number;
}

/** The terms and fields of some projects' memories. */
export interface TextIndex {
  search(terms: string[], scope: Scope, limit: number): Promise<KeywordMatches>;
  /** Those in scope of `docs` and of the neighbours of `centres` in their threads, in the order of their docs. */
  describe(docs: number[], scope: Scope, centres?: number[]): Promise<Candidate[]>;
  /** `comparedWordsOf` the text of each doc that is a statement. */
  wordsOf(docs: number[]): Promise<Map<number, string[]>>;
  count(terms: string[]): Promise<TermCounts>;
}

/** The unit vectors of some projects' passages, in one model's space. */
export interface PassageIndex {
  /** The nearest memories, each by its best passage, best first. */
  nearest(vector: Float32Array, scope: Scope, limit: number): Promise<VectorHit[]>;
  /** An index for looking up what is near the results of a query. In a large project it holds only the query's surroundings. */
  around(query: Float32Array): PassageIndex;
  /** The cosine between each doc and the mean of the examples, by their first passages. */
  likenessTo(examples: number[], docs: number[]): Promise<Map<number, number>>;
  /** The vector of a version's first passage, once it is embedded. */
  openingOf(doc: number): Promise<Float32Array | undefined>;
}

export const closestFirst = (a: VectorHit, b: VectorHit): number => b.closeness - a.closeness || b.doc - a.doc;

/** Whether a memory states something that a later note could change. A turn of a conversation and a commit only record. */
export const isStatement = ({ kind, threadKey, speaker }: Pick<Candidate, 'kind' | 'threadKey' | 'speaker'>): boolean =>
  kind !== 'commit' && !(threadKey !== null && speaker);
