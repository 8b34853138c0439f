import { Injectable } from '@nestjs/common';
import { excerptOfRecord } from '#checkout/decisions/excerpt';
import type { SearchInput, SearchReply, SearchResult } from '#contracts';
import { isDecisionRecord } from '#contracts/citation';
import { Database } from '#platform/database/database';
import { annotationsOf, revertMessagesOf } from '../history/annotations.ts';
import type { Scope } from '../index/scope.ts';
import { toMemory } from '../memories/version-table.ts';
import { successorsOf } from '../subjects/successors.ts';
import { coverage } from '../text/analyse.ts';
import { judge } from './abstain.ts';
import { Candidates, type FoundCandidates } from './candidates.ts';
import { contextBoosts, totalOf } from './context.ts';
import { evidenceOf } from './evidence.ts';
import { excerptOf } from './excerpt.ts';
import { explainer, Stopwatch } from './explain.ts';
import { EXAMPLES, FLOOR_RANK, fuse, ranked, withFeedback, type Scores } from './fuse.ts';
import { analyseQuery } from './query.ts';
import { isStrongEvidence, relatedAmong } from './relevance.ts';
import { activeMatchesOf } from './active-matches.ts';
import { TruthStage } from './truth-stage.ts';
import { labelsOf } from './truth.ts';

/**
 * Only this many candidates get context boosts. One further down cannot reach the top, unless it is a neighbour of one
 * of the best.
 */
const MIN_CONTENDERS = 100;
/** Only the neighbours of this many of the best can gain enough to matter. */
const WITH_NEIGHBOURS = 30;

type SearchRequest = Omit<SearchInput, 'includeUserModel' | 'includeNotes'>;

/** Runs the six stages of a search: analyse, candidates, fuse, context, truth and abstain. */
@Injectable()
export class Search {
  constructor(
    private readonly database: Database,
    private readonly candidates: Candidates,
    private readonly truth: TruthStage,
  ) {}

  async run(input: SearchRequest, projectIds: number[]): Promise<SearchReply> {
    return (await this.stages(input, projectIds, false)).reply;
  }

  /** Returns only the strongly relevant results, and the relevance of each weaker match by id. */
  async unasked(query: string, projectIds: number[], limit: number) {
    const input = { query, limit, mode: 'hybrid', explain: false } as const;
    const { reply, matches, threshold, words } = await this.stages(input, projectIds, true);
    return { ...reply, related: relatedAmong(matches, words, threshold) };
  }

  /** Searches as `run` does, and also returns the evidence for each result by id. */
  async withEvidence(input: SearchRequest, projectIds: number[]) {
    const { reply, matches, threshold } = await this.stages(input, projectIds, false);
    return { ...reply, threshold, evidence: new Map(matches.map(({ id, evidence }) => [id, evidence])) };
  }

  private async stages(input: SearchRequest, projectIds: number[], onlyStrong: boolean) {
    const { tags, type, since, until, asOf, limit } = input;
    const scope: Scope = { projectIds, tags, type, since, until, asOf };
    const searched = { ...scope, withRetired: !asOf };
    const now = new Date(input.now ?? asOf ?? Date.now());
    const watch = new Stopwatch();

    const query = analyseQuery(input.query, now);
    watch.lap('analyse');

    const found = await this.candidates.find(query, searched, input.mode, limit);
    watch.lap('candidates');

    const coverages = new Map(found.keyword.hits.map(({ doc, terms }) => [doc, coverage(query.units, terms)]));
    // A match on a date alone covers no word, and still counts for something.
    const bestCoverage = Math.max(1 / (query.units.length || 1), ...coverages.values());
    const { scores, cosineFloor } = fuse(found.keyword.hits, found.vector, {
      minCandidateCosine: found.minCandidateCosine,
      bestCoverage,
    });
    const fused = withFeedback(scores, await similarityToBest(scores, found));
    watch.lap('fuse');

    const contenders = ranked(fused).slice(0, Math.max(limit, MIN_CONTENDERS));
    const candidates = await found.indexes.texts.describe(contenders, searched, contenders.slice(0, WITH_NEIGHBOURS));
    const boosts = contextBoosts(candidates, fused, found.keyword, query, now.getTime());
    const inContext = new Map([...boosts].map(([doc, added]) => [doc, (fused.get(doc) ?? 0) + totalOf(added)]));
    watch.lap('context');

    const retired = candidates.filter(({ retired }) => retired).map(({ doc }) => doc);
    const matches = activeMatchesOf(
      candidates,
      inContext,
      evidenceOf(candidates, found, coverages, query),
      await successorsOf(this.database.packed, retired, scope),
    );
    const threshold = { minCosine: found.minCosine, vectorsComplete: found.vectorsComplete };
    const isStrong = (doc: number): boolean =>
      !!matches.get(doc)?.evidence.some((evidence) => isStrongEvidence(evidence, query.units.length, threshold));
    const { final, winners, later, conflicts } = await this.truth.select(matches, {
      found,
      boosts,
      scope,
      limit,
      isStrong,
      onlyStrong,
    });
    watch.lap('truth');

    const { insufficient, ...abstain } = judge(
      [...matches.values()].flatMap(({ evidence }) => evidence),
      threshold,
    );
    watch.lap('abstain');

    const explain = input.explain ? explainer({ found, fused, boosts, inContext, final }) : undefined;
    // The commit history is known only as of today, so a search of the past gets no annotations.
    const annotations = asOf ? undefined : await annotationsOf(this.database.packed, winners);
    for (const [doc, revert] of annotations ? await revertMessagesOf(this.database.packed, winners, annotations) : [])
      later.set(doc, [revert]);
    const results = winners.map((row) => {
      const { replaces = [] } = matches.get(row.doc) ?? {};
      const excerpt = excerptOf(row.text, query, found.vector.find(({ doc }) => doc === row.doc)?.chunk);
      const result: SearchResult = {
        ...toMemory(row, asOf),
        score: final.get(row.doc)!,
        excerpt: excerpt && isDecisionRecord(row) ? excerptOfRecord(row.text, excerpt) : excerpt,
        later: later.get(row.doc)?.map((note) => toMemory(note, asOf)),
        ...(replaces.length > 0 && { replaces }),
        ...annotations?.get(row.doc),
        ...labelsOf(row.doc, conflicts),
      };
      return explain ? { ...result, explain: explain(row.doc, result) } : result;
    });

    const period = query.period && {
      from: new Date(query.period.from).toISOString(),
      to: new Date(query.period.to).toISOString(),
    };
    const reply: SearchReply = {
      results,
      insufficientEvidence: insufficient || results.length === 0,
      mode: found.mode,
      warnings: found.warnings,
      explain: explain && {
        analyse: { terms: query.terms, period },
        candidates: { lexical: found.keyword.hits.length, semantic: found.vector.length },
        fuse: { cosineFloor },
        abstain,
        milliseconds: watch.milliseconds,
      },
    };
    return { reply, matches: [...matches.values()], threshold, words: query.units.length };
  }
}

/** Returns each candidate's similarity to the best few. It is skipped if there are too few candidates to mean much. */
function similarityToBest(scores: Scores, { mode, indexes }: FoundCandidates): Promise<Scores> | Scores {
  if (mode === 'lexical' || scores.size < FLOOR_RANK) return new Map();
  const docs = ranked(scores);
  return indexes.passages.similarityTo(docs.slice(0, EXAMPLES), docs);
}
