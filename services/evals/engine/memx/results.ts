import type { ResultExplanation } from '#contracts';
import type { Category, DatasetFormat } from './benchmark.ts';
import type { Stage } from './diagnosis.ts';
import type { Findings } from './findings.ts';
import type { Grade } from './grading.ts';
import type { ChangeType, DiffEntry } from './state-diff.ts';

export interface Diagnosis {
  /** This is null if the stage cannot be determined, as when the store could not be read. */
  stage: Stage | null;
  rationale: string;
  basis?: Findings['basis'];
  supporting_diff_entries: DiffEntry[];
}

export interface EvidenceResult {
  turn_id: string;
  content: string;
  /** The rank among all requested results, counted from 1, or null if the turn is not among them. */
  rank: number | null;
  /** This is set for a failure if the adapter can trace. It is null if the turn ranks below the trace's depth. */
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
  /** This is true if a retrieved fact names no turn, so that it was matched by its words. */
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
  /** This is null if the store could not be read. Only the first few changes are kept. */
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
