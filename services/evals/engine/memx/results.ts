import type { ResultExplanation } from '#contracts';
import type { Category, DatasetFormat } from './benchmark.ts';
import type { Stage } from './diagnosis.ts';
import type { Findings } from './findings.ts';
import type { Grade } from './grading.ts';
import type { ChangeType, DiffEntry } from './state-diff.ts';

export interface Diagnosis {
  /** Null if there is no telling, as when the store could not be read. */
  stage: Stage | null;
  rationale: string;
  basis?: Findings['basis'];
  supporting_diff_entries: DiffEntry[];
}

export interface EvidenceResult {
  turn_id: string;
  content: string;
  /** From 1, among all the results that were asked for; null if it is not there. */
  rank: number | null;
  /** For a failure, from an adapter that can tell. Null if the turn lies deeper than the trace goes. */
  stages?: ResultExplanation | null;
}

export interface QuestionResult {
  question_id: string;
  case_id: string;
  category: Category;
  question_text: string;
  gold_answer: string;
  candidate_answer: string;
  is_written_answer: boolean;
  judge_verdict: Grade['verdict'];
  judge_reasoning: string;
  retrieved_facts: string[];
  retrieved_fact_ids: string[];
  evidence: EvidenceResult[];
  /** True if some retrieved fact names no turn, so that its words had to tell. */
  matched_by_words: boolean;
  recall: number | null;
  headline: number | null;
  token_f1: number | null;
  latency_ms: number;
  warnings: string[];
  search?: { terms: string[]; depth: number };
  diagnosis: Diagnosis | null;
}

export interface CaseResult {
  case_id: string;
  entity_id: string;
  dataset_source: DatasetFormat;
  /** Null if the store could not be read. Of the changes, only the first few are kept. */
  diff: {
    pre_snapshot_label: string;
    post_snapshot_label: string;
    counts: Record<ChangeType, number>;
    entries: DiffEntry[];
  } | null;
}

export interface Results {
  cases: CaseResult[];
  questions: QuestionResult[];
  skipped: { case_id: string; questions: number; reason: string }[];
}
