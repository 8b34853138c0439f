import { onlyRow, Parameters, type Database } from '#platform/database/database';
import { COMPARED_CHARACTERS, comparedWordsOf } from '../../text/compared-words.ts';
import { bestOf } from '../best-scores.ts';
import { bm25, idfOf, scoreThreads, type Corpus, type Postings } from '../bm25.ts';
import { CANDIDATE_COLUMNS } from '../candidate-columns.ts';
import { inProjects, isFiltered, versionInScope, type Scope } from '../scope.ts';
import {
  MOST_TERMS,
  NEIGHBOUR_REACH,
  NO_MATCHES,
  type Candidate,
  type KeywordMatches,
  type TermCounts,
  type TextIndex,
} from '../search-index.ts';
import type { CommonTerms } from './common-terms.ts';

/** Of a common term, only so many postings are read: those where it weighs most. */
const HEAD = 1500;
/** The best of what the heads suggest are then scored in full. */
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
    const terms = [...new Set(queryTerms)].slice(0, MOST_TERMS);
    // What passes a filter may stand anywhere in a list.
    const head = isFiltered(scope) ? Infinity : HEAD;
    const { postings, ...corpus } = await this.read(terms, scope, head);
    if (!postings) return NO_MATCHES;
    const cut = postings.filter(({ keys }) => keys.length >= head);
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
    const parameters = new Parameters();
    return this.database.packed.query<Candidate>(
      `SELECT ${CANDIDATE_COLUMNS}
       FROM (SELECT * FROM memory.versions WHERE doc = ANY (${parameters.add(docs)}::bigint[] || ARRAY(
         SELECT near.doc FROM memory.versions best, LATERAL (
           SELECT doc FROM memory.versions WHERE thread_key = best.thread_key
           AND thread_position BETWEEN best.thread_position - ${NEIGHBOUR_REACH} AND best.thread_position + ${NEIGHBOUR_REACH} OFFSET 0) AS near
         WHERE best.doc = ANY (${parameters.add(centres)}))) OFFSET 0) AS v
       WHERE ${versionInScope(scope, parameters)} ORDER BY v.doc`,
      parameters.values,
    );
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

  private async read(
    terms: string[],
    scope: Scope,
    head: number,
  ): Promise<Corpus & { postings: TermPostings[] | null }> {
    const parameters = new Parameters();
    return onlyRow(
      await this.database.prepared.query(
        `SELECT sum(active_count) AS size, sum(total_length)::bigint AS "totalLength", (
           SELECT json_agg(list) FROM unnest(${parameters.add(terms)}::text[]) AS query (term), LATERAL (
             SELECT query.term, array_agg(doc) AS keys, array_agg(frequency) AS frequencies, array_agg(length) AS lengths,
               array_agg(thread_key) AS threads
             FROM unnest(${parameters.add(scope.projectIds)}::integer[]) AS project (id), LATERAL (
               SELECT doc, frequency, length, thread_key FROM memory.postings WHERE project_id = project.id AND term = query.term ${scope.asOf ? '' : 'AND live'}
               ${head < Infinity ? `ORDER BY length::real / frequency, doc DESC LIMIT ${head}` : 'OFFSET 0'}) AS head
             HAVING count(*) > 0) AS list
         ) AS postings FROM memory.projects WHERE ${inProjects(scope, parameters, 'id')}`,
        parameters.values,
      ),
    );
  }

  /** Adds to lists that were cut short what they lack of these docs. */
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
    const parameters = new Parameters();
    const rows = await this.database.packed.query<{ doc: number }>(
      `SELECT doc FROM memory.versions v WHERE doc = ANY (${parameters.add([...scores.keys()])}) AND ${versionInScope(scope, parameters)}`,
      parameters.values,
    );
    return new Map(rows.map(({ doc }) => [doc, scores.get(doc)!]));
  }

  private async threadScores(postings: TermPostings[], scope: Scope): Promise<Map<number, number>> {
    const byTerm = postings.map(({ threads, frequencies }) => {
      const sums = new Map<number, number>();
      threads.forEach((key, index) => key !== null && sums.set(key, (sums.get(key) ?? 0) + frequencies[index]!));
      return sums;
    });
    const matched = [...new Set(byTerm.flatMap((sums) => [...sums.keys()]))];
    if (matched.length === 0) return new Map();
    const parameters = new Parameters();
    const { lengths, ...corpus } = onlyRow(
      await this.database.prepared.query<Corpus & { lengths: Record<number, number> | null }>(
        `SELECT count(*) AS size, sum(length)::bigint AS "totalLength",
           (SELECT json_object_agg(key, length) FROM memory.threads WHERE key = ANY (${parameters.add(matched)})) AS lengths
         FROM memory.threads WHERE ${inProjects(scope, parameters)}`,
        parameters.values,
      ),
    );
    return scoreThreads(byTerm, (key) => lengths?.[key] ?? 0, corpus);
  }
}
