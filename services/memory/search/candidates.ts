import { Injectable } from '@nestjs/common';
import { messageOf, type SearchMode, type Warning } from '#contracts';
import { Indexes, type OpenIndexes } from '../index/indexes.ts';
import { Jobs, type Backlog } from '../index/jobs.ts';
import type { Scope } from '../index/scope.ts';
import { NO_MATCHES, type KeywordMatches, type VectorHit } from '../index/search-index.ts';
import { Spaces, type Space } from '../spaces/spaces.ts';
import { FLOOR_RANK } from './fuse.ts';
import type { AnalysedQuery } from './query.ts';

/** Below this share of the cosine that counts as evidence, a memory is no candidate at all. */
const CANDIDATE_COSINE_SHARE = 0.5;
const MIN_KEYWORD_CANDIDATES = 150;
const NO_BACKLOG: Backlog = { docs: [], isBulk: false };
const STILL_INDEXING: Warning = {
  code: 'indexing',
  message: 'Some memories are still being embedded; until then they are found by keyword only.',
};

export interface FoundCandidates {
  /** This is the mode that actually ran. */
  mode: SearchMode;
  keyword: KeywordMatches;
  vector: VectorHit[];
  minCandidateCosine: number;
  /** From this cosine on, a match counts as evidence with the model that was used. */
  minCosine: number;
  /** This is true if every memory in scope had a vector to be found by. */
  vectorsComplete: boolean;
  /** These memories had no vector yet. */
  unembedded: Backlog['docs'];
  /** This is absent if the search used keywords only. */
  queryVector?: Float32Array;
  warnings: Warning[];
  /** The later stages read these indexes too. */
  indexes: OpenIndexes;
}

/** Finds candidates by keyword and by meaning, and falls back to keywords if the model or Qdrant is away. */
@Injectable()
export class Candidates {
  constructor(
    private readonly indexes: Indexes,
    private readonly jobs: Jobs,
    private readonly spaces: Spaces,
  ) {}

  async find(query: AnalysedQuery, scope: Scope, mode: SearchMode, limit: number): Promise<FoundCandidates> {
    const space = this.spaces.serving;
    const wantsMeaning =
      mode === 'semantic'
        ? /[\p{L}\p{N}]/u.test(query.text)
        : mode === 'hybrid' && query.units.length > 0 && space.embedder.understands(query.text);
    // The model works in its own process while the indexes catch up and the keywords are scored.
    const opening = this.indexes.open(scope.projectIds, space);
    const byKeyword = async () =>
      (await opening).texts.search(query.terms, scope, Math.max(limit, MIN_KEYWORD_CANDIDATES));
    const [indexes, semantic, keyword] = await Promise.all([
      opening,
      wantsMeaning ? this.byMeaning(space, opening, query, scope, limit) : undefined,
      mode === 'semantic' ? undefined : byKeyword(),
    ]);
    const { minSimilarity: minCosine } = space.choice;
    const minCandidateCosine = minCosine * CANDIDATE_COSINE_SHARE;
    if (!semantic || 'failure' in semantic) {
      return {
        mode: 'lexical',
        keyword: keyword ?? (await byKeyword()),
        vector: [],
        minCandidateCosine,
        minCosine,
        vectorsComplete: false,
        unembedded: 'many',
        warnings: semantic ? [{ code: 'keyword_only', message: `Searched by keyword only: ${semantic.failure}.` }] : [],
        indexes,
      };
    }
    return {
      mode,
      keyword: keyword ?? NO_MATCHES,
      vector: semantic.hits.filter(({ cosine }) => cosine >= minCandidateCosine),
      minCandidateCosine,
      minCosine,
      vectorsComplete: semantic.backlog.docs !== 'many' && semantic.backlog.docs.length === 0,
      unembedded: semantic.backlog.docs,
      queryVector: semantic.vector,
      warnings: semantic.backlog.isBulk ? [STILL_INDEXING] : [],
      indexes,
    };
  }

  private async byMeaning(
    { embedder, choice }: Space,
    opening: Promise<OpenIndexes>,
    query: AnalysedQuery,
    scope: Scope,
    limit: number,
  ) {
    await embedder.whenLoaded();
    const failure = embedder.unavailableReason();
    if (failure) return { failure };
    try {
      const [[vector], { passages }, backlog] = await Promise.all([
        embedder.embed([query.text], 'query', choice.queryPrefix),
        opening,
        opening.then(({ isAllEmbedded }) =>
          isAllEmbedded ? NO_BACKLOG : this.jobs.embeddingBacklog(scope.projectIds),
        ),
      ]);
      return { hits: await passages.nearest(vector!, scope, Math.max(limit, FLOOR_RANK)), vector, backlog };
    } catch (error) {
      return { failure: embedder.unavailableReason() ?? messageOf(error) };
    }
  }
}
