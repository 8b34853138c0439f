import { Injectable } from '@nestjs/common';
import { Database, Parameters } from '#platform/database/database';
import { docPassesFilters, indexRowsOf, inProjects, type Scope } from './scope.ts';

/** Each term is one bit of a number that JavaScript must hold exactly. */
export const MOST_TERMS = 52;
const K1 = 0.8;
const B = 0.75;
const THREADS = 50;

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
}

const idf = (documents: string, holding: string): string =>
  `ln(1 + (greatest(${documents}, ${holding}) - ${holding} + 0.5::float8) / (${holding} + 0.5::float8))`;
const saturated = (frequency: string, length: string, average: string): string =>
  `${frequency} * ${K1 + 1}::float8 / (${frequency} + ${K1}::float8 * (${1 - B}::float8 + ${B}::float8 * ${length} / ${average}))`;

@Injectable()
export class KeywordIndex {
  constructor(private readonly database: Database) {}

  async search(queryTerms: string[], scope: Scope, limit: number): Promise<KeywordMatches> {
    const terms = [...new Set(queryTerms)].slice(0, MOST_TERMS);
    if (terms.length === 0) return { hits: [], threadScores: new Map() };
    const parameters = new Parameters();
    const rows = await this.database.prepared.query<{
      doc: number | null;
      thread: number | null;
      score: number;
      matched: number;
    }>(
      `WITH hit AS MATERIALIZED (
         SELECT place::integer, posting.* FROM unnest(${parameters.add(terms)}::text[]) WITH ORDINALITY AS query (term, place),
         LATERAL (SELECT doc, frequency, length, thread_key FROM memory.postings
                  WHERE ${indexRowsOf(scope, parameters)} AND term = query.term OFFSET 0) AS posting
       ), corpus AS MATERIALIZED (
         SELECT sum(active_count)::float8 AS size, greatest(sum(total_length), 1)::float8 / greatest(sum(active_count), 1) AS average
         FROM memory.projects WHERE ${inProjects(scope, parameters, 'id')}
       ), weight AS MATERIALIZED (
         SELECT place, ${idf('(SELECT size FROM corpus)', 'count(*)')} AS idf FROM hit GROUP BY place
       ), thread_corpus AS MATERIALIZED (
         SELECT count(*) AS size, greatest(avg(length), 1)::float8 AS average FROM memory.threads WHERE ${inProjects(scope, parameters)}
       ), thread_hit AS (
         SELECT thread_key, sum(frequency) AS frequency, count(*) OVER (PARTITION BY place) AS holding
         FROM hit WHERE thread_key IS NOT NULL GROUP BY thread_key, place
       )
       (SELECT doc, NULL::integer AS thread, sum(idf * ${saturated('frequency', 'length', '(SELECT average FROM corpus)')}) AS score,
               bit_or(1::bigint << (place - 1)) AS matched
        FROM hit JOIN weight USING (place) WHERE ${docPassesFilters(scope, parameters)}
        GROUP BY doc ORDER BY score DESC, doc DESC LIMIT ${parameters.add(limit)})
       UNION ALL
       (SELECT NULL, thread_key, sum(${idf('(SELECT size FROM thread_corpus)', 'holding')}
               * ${saturated('frequency', 'threads.length', '(SELECT average FROM thread_corpus)')}) AS score, 0
        FROM thread_hit JOIN memory.threads ON key = thread_key GROUP BY thread_key ORDER BY score DESC LIMIT ${THREADS})`,
      parameters.values,
    );
    const matchedTerms = (bits: number): Set<string> =>
      new Set(terms.filter((_, place) => Math.floor(bits / 2 ** place) % 2 === 1));
    return {
      hits: rows
        .flatMap(({ doc, score, matched }) => (doc === null ? [] : { doc, score, terms: matchedTerms(matched) }))
        .sort((a, b) => b.score - a.score),
      threadScores: new Map(rows.flatMap(({ thread, score }) => (thread === null ? [] : [[thread, score] as const]))),
    };
  }
}
