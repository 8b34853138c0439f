import { onlyRow, type Database } from '#platform/database/database';
import { COMPARED_CHARACTERS, comparedWordsOf } from '../../text/compared-words.ts';
import { bestOf } from '../best-scores.ts';
import { bm25, idfOf, scoreThreads, type Corpus, type Postings } from '../bm25.ts';
import { docsInScope, readCandidates } from '../candidate-queries.ts';
import { isFiltered, type Scope } from '../scope.ts';
import {
  MAX_TERMS,
  NO_MATCHES,
  type Candidate,
  type KeywordMatches,
  type TermCounts,
  type TextIndex,
} from '../search-index.ts';
import type { CommonTerms } from './common-terms.ts';

/** Only this many postings of a common term are read, starting with those where it weighs most. */
const HEAD = 1500;
/** This many of the best documents from the shortened lists are then scored in full. */
const RESCORED = 400;

interface TermPostings extends Postings {
  term: string;
  threads: (number | null)[];
}

/** Postgres reads the postings and this process scores them, which in embedded mode is twice as fast as SQL. */
export class StoredTexts implements TextIndex {
  constructor(
    private readonly database: Database,
    private readonly common: CommonTerms,
    private readonly projectIds: number[],
  ) {}

  async search(queryTerms: string[], scope: Scope, limit: number): Promise<KeywordMatches> {
    const terms = [...new Set(queryTerms)].slice(0, MAX_TERMS);
    // A filtered search reads whole lists, since the documents that pass the filter may stand anywhere in them.
    const readsHeads = !isFiltered(scope);
    const postings = await this.read(terms, scope, readsHeads);
    const [corpus] = postings;
    if (!corpus) return NO_MATCHES;
    const cut = readsHeads ? postings.filter(({ keys }) => keys.length >= HEAD) : [];
    if (cut.length > 0) {
      await Promise.all(
        cut.map(async (list) => (list.holders = await this.common.holdersOf(list.term, scope.projectIds, corpus.size))),
      );
      await this.complete(
        cut,
        bestOf(bm25(postings, corpus), RESCORED).map(([doc]) => doc),
      );
    }
    const scores = bm25(postings, corpus);
    const [passing, threadScores] = await Promise.all([
      isFiltered(scope) ? this.passing(scores, scope) : scores,
      this.threadScores(postings, scope),
    ]);
    const hits = new Map(bestOf(passing, limit).map(([doc, score]) => [doc, { doc, score, terms: new Set<string>() }]));
    for (const { term, keys } of postings) for (const doc of keys) hits.get(doc)?.terms.add(term);
    const weights = new Map(postings.map((list) => [list.term, idfOf(list.holders ?? list.keys.length, corpus.size)]));
    return { hits: [...hits.values()], threadScores, weights };
  }

  describe(docs: number[], scope: Scope, centres: number[] = []): Promise<Candidate[]> {
    return readCandidates(this.database.packed, docs, centres, scope);
  }

  async wordsOf(docs: number[]): Promise<Map<number, string[]>> {
    const rows = await this.database.packed.query<{ doc: number; text: string }>(
      `SELECT doc, left(text, ${COMPARED_CHARACTERS}) AS text FROM memory.versions WHERE doc = ANY ($1)`,
      [docs],
    );
    return new Map(rows.map(({ doc, text }) => [doc, comparedWordsOf(text)]));
  }

  async count(terms: string[]): Promise<TermCounts> {
    const { size } = onlyRow(
      await this.database.prepared.query<{ size: number }>(
        'SELECT coalesce(sum(active_count), 0) AS size FROM memory.projects WHERE id = ANY ($1)',
        [this.projectIds],
      ),
    );
    const counts = await Promise.all(terms.map((term) => this.common.holdersOf(term, this.projectIds, size)));
    return { holders: new Map(terms.map((term, index) => [term, counts[index]!])), size };
  }

  /** Reads the postings of each term that has any. Each list comes with the totals of the projects. */
  private read(terms: string[], scope: Scope, readsHeads: boolean): Promise<(TermPostings & Corpus)[]> {
    return this.database.packed.query(
      `WITH corpus AS MATERIALIZED (SELECT sum(active_count) AS size, sum(total_length)::bigint AS "totalLength" FROM memory.projects WHERE id = ANY ($2))
       SELECT corpus.*, list.* FROM corpus, unnest($1::text[]) AS query (term), LATERAL (
         SELECT query.term, array_agg(doc) AS keys, array_agg(frequency) AS frequencies, array_agg(length) AS lengths,
           array_agg(thread_key) AS threads
         FROM unnest($2::integer[]) AS project (id), LATERAL (
           SELECT doc, frequency, length, thread_key FROM memory.postings WHERE project_id = project.id AND term = query.term ${scope.asOf ? '' : 'AND live'}
           ${readsHeads ? `ORDER BY length::real / frequency, doc DESC LIMIT ${HEAD}` : 'OFFSET 0'}) AS head
         HAVING count(*) > 0) AS list`,
      [terms, scope.projectIds],
    );
  }

  /** Adds these docs' postings to the lists that were cut short. */
  private async complete(lists: TermPostings[], docs: number[]): Promise<void> {
    const rows = await this.database.packed.query<{
      doc: number;
      term: string;
      frequency: number;
      length: number;
      thread: number | null;
    }>(
      `SELECT doc, term, frequency, length, thread_key AS thread
       FROM (SELECT * FROM memory.postings WHERE doc = ANY ($1) OFFSET 0) AS posting WHERE term = ANY ($2)`,
      [docs, lists.map(({ term }) => term)],
    );
    for (const list of lists) {
      const known = new Set(list.keys);
      for (const { doc, frequency, length, thread } of rows.filter(
        ({ doc, term }) => term === list.term && !known.has(doc),
      )) {
        list.keys.push(doc);
        list.frequencies.push(frequency);
        list.lengths.push(length);
        list.threads.push(thread);
      }
    }
  }

  private async passing(scores: Map<number, number>, scope: Scope): Promise<Map<number, number>> {
    const docs = await docsInScope(this.database.packed, [...scores.keys()], scope);
    return new Map(docs.map((doc) => [doc, scores.get(doc)!]));
  }

  private async threadScores(postings: TermPostings[], scope: Scope): Promise<Map<number, number>> {
    const byTerm = postings.map(({ threads, frequencies }) => {
      const sums = new Map<number, number>();
      threads.forEach((key, index) => key !== null && sums.set(key, (sums.get(key) ?? 0) + frequencies[index]!));
      return sums;
    });
    const matched = [...new Set(byTerm.flatMap((sums) => [...sums.keys()]))];
    if (matched.length === 0) return new Map();
    const { keys, lengths, ...corpus } = onlyRow(
      await this.database.packed.query<Corpus & { keys: number[] | null; lengths: number[] | null }>(
        `SELECT * FROM (SELECT count(*) AS size, sum(length)::bigint AS "totalLength" FROM memory.threads WHERE project_id = ANY ($2)) AS corpus,
           (SELECT array_agg(key) AS keys, array_agg(length) AS lengths FROM memory.threads WHERE key = ANY ($1)) AS matched`,
        [matched, scope.projectIds],
      ),
    );
    const lengthOf = new Map(keys?.map((key, index) => [key, lengths?.[index]]));
    return scoreThreads(byTerm, (key) => lengthOf.get(key) ?? 0, corpus);
  }
}
