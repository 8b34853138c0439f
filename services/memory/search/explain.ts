import { cautionsOf, type ResultExplanation, type SearchResult } from '#contracts';
import type { FoundCandidates } from './candidates.ts';
import type { Boosts } from './context.ts';
import { ranked, type Scores } from './fuse.ts';

export interface Stages {
  found: FoundCandidates;
  fused: Scores;
  boosts: Map<number, Boosts>;
  inContext: Scores;
  final: Scores;
}

/** Returns a function that reports a result's score and rank after each stage. */
export function explainer({
  found,
  fused,
  boosts,
  inContext,
  final,
}: Stages): (doc: number, result: SearchResult) => ResultExplanation {
  const lexical = rankIn(new Map(found.keyword.hits.map(({ doc, score }) => [doc, score])));
  const semantic = rankIn(new Map(found.vector.map(({ doc, cosine }) => [doc, cosine])));
  const [afterFusion, afterContext, afterTruth] = [rankIn(fused), rankIn(inContext), rankIn(final)];
  const outside = (scores: Scores) => ({ score: 0, rank: scores.size + 1 });
  return (doc, result) => ({
    lexical: lexical(doc),
    semantic: semantic(doc),
    fused: afterFusion(doc) ?? outside(fused),
    context: {
      ...(afterContext(doc) ?? outside(inContext)),
      boosts: Object.fromEntries(Object.entries(boosts.get(doc) ?? {}).filter(([, boost]) => boost !== 0)),
    },
    truth: { ...(afterTruth(doc) ?? outside(final)), notes: cautionsOf(result) },
  });
}

function rankIn(scores: Scores): (doc: number) => { score: number; rank: number } | null {
  const matches = new Map(ranked(scores).map((doc, index) => [doc, { score: scores.get(doc)!, rank: index + 1 }]));
  return (doc) => matches.get(doc) ?? null;
}

/** Measures how long each stage took. */
export class Stopwatch {
  readonly milliseconds: Record<string, number> = {};
  private last = performance.now();

  lap(stage: string): void {
    const now = performance.now();
    this.milliseconds[stage] = Math.round((now - this.last) * 100) / 100;
    this.last = now;
  }
}
