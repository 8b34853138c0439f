import type { BenchmarkCase, DatasetFormat, Question } from './benchmark.ts';
import type { Fact, Provenance } from './evidence.ts';

export interface Headline {
  description: string;
  /** The number of results that the metric needs. */
  depth: number;
  /** Returns null if the metric does not apply. */
  score(ranked: Fact[], question: Question, history: BenchmarkCase, provenance: Provenance): number | null;
}

const TOP_TURNS = 10;
const TOP_SESSIONS = 5;

/** Returns null if no turn is labelled, since that is neither a hit nor a miss. */
export function turnRecall(facts: Fact[], question: Question, provenance: Provenance): number | null {
  const evidence = provenance.evidenceOf(question);
  if (evidence.length === 0 || question.category === 'adversarial') return null;
  return evidence.filter((turn) => facts.some((fact) => provenance.comesFrom(fact, turn))).length / evidence.length;
}

/** Each data set's usual figure, which --top-k does not change. */
export const HEADLINES: Record<DatasetFormat, Headline> = {
  locomo: {
    description: `LoCoMo, categories 1-4: mean share of evidence turns in the top ${TOP_TURNS}`,
    depth: TOP_TURNS,
    score: (ranked, question, _, provenance) => turnRecall(ranked.slice(0, TOP_TURNS), question, provenance),
  },
  longmemeval: {
    description: `LongMemEval without _abs: all evidence sessions among the first ${TOP_SESSIONS}`,
    depth: 100,
    score(ranked, { category, evidence_session_ids: wanted }, { sessions }, provenance) {
      // The oracle set holds nothing but evidence, so any result would do.
      if (category === 'adversarial' || wanted.length === 0 || wanted.length === sessions.length) return null;
      const found = ranked.slice(0, this.depth).flatMap((fact) => provenance.sessionOf(fact) ?? []);
      if (found.length === 0 && ranked.length > 0) return null;
      const first = [...new Set(found)].slice(0, TOP_SESSIONS);
      return Number(wanted.every((id) => first.includes(id)));
    },
  },
};
