import { z } from 'zod';
import { EVAL_CONDITIONS, EVAL_PROFILES } from '../vocabulary.ts';
import { Id, Instant, Label } from './common.ts';

// These fields are in snake case, like the suites and gates that refer to them. None holds a memory's text.

const MAX_RESULTS = 100_000;
const Count = z.int().min(0);
const Checksum = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in hex');
const Condition = z.enum(EVAL_CONDITIONS);
const MetricName = z.string().regex(/^[a-z][a-z0-9_]{0,59}$/);
const GroupName = Label(250).describe('Such as eval_type:retrieval_qa');

export const TokenUsage = z.object({ input_tokens: Count, output_tokens: Count, total_tokens: Count });
export type TokenUsage = z.infer<typeof TokenUsage>;

export const EvalResult = z.object({
  item_id: Id,
  repeat_index: Count,
  groups: z.array(GroupName).max(10),
  success: z.boolean().nullable().describe('Null if the item has no labels, or was skipped'),
  skipped: z.boolean(),
  scores: z.record(MetricName, z.number()).describe('A metric with no labels is absent'),
  memory_ids: z.array(Id).max(1000).describe('What was retrieved or cited, best first'),
  duration_ms: z.number().min(0),
  token_usage: TokenUsage,
});
export type EvalResult = z.infer<typeof EvalResult>;

export const EvalRunHead = z.object({
  id: Id,
  suite: Label(200),
  suite_checksum: Checksum,
  label_status: Label(60).nullable(),
  condition: Condition,
  profile: z.enum(EVAL_PROFILES),
  created_at: Instant,
  git_head: Label(64).nullable(),
  git_dirty: z.boolean().nullable(),
  cli_version: Label(60),
  service_version: Label(60).nullable(),
  models: z.object({ embedding: Label(300).nullable(), answer: Label(300).nullable(), judge: Label(300).nullable() }),
  settings: z.object({
    corpus: z.enum(['none', 'suite', 'project']).describe('Whose memories were searched'),
    search_mode: Label(60).nullable(),
    repeats: Count,
    briefing_characters: Count,
    max_cost: Count.nullable(),
  }),
  summary: z.object({
    scored_items: Count,
    passed_items: Count,
    unscored_items: Count,
    metrics: z.record(MetricName, z.number()),
    token_usage: TokenUsage,
    latency_ms: z.object({ p50: z.number(), p95: z.number() }).nullable(),
  }),
});
export type EvalRunHead = z.infer<typeof EvalRunHead>;

export const EvalRun = EvalRunHead.extend({ results: z.array(EvalResult).max(MAX_RESULTS) });
export type EvalRun = z.infer<typeof EvalRun>;

const PairedOutcome = z.object({
  paired_items: Count,
  baseline_success_rate: z.number(),
  candidate_success_rate: z.number(),
  success_rate_delta: z.number(),
  mcnemar_b: Count.describe('Items gained'),
  mcnemar_c: Count.describe('Items lost'),
  mcnemar_p_value: z.number(),
});
export type PairedOutcome = z.infer<typeof PairedOutcome>;

const MetricDelta = z.object({
  items: Count,
  baseline_mean: z.number(),
  candidate_mean: z.number(),
  mean_delta: z.number(),
  ci95_low: z.number(),
  ci95_high: z.number(),
});
export type MetricDelta = z.infer<typeof MetricDelta>;

export const EvalComparison = z.object({
  id: Id,
  created_at: Instant,
  suite: Label(200),
  suite_checksum: Checksum,
  baseline_runs: z.array(Id).max(1000),
  candidate_runs: z.array(Id).max(1000),
  baseline_condition: Condition,
  candidate_condition: Condition,
  baseline_profile: z.enum(EVAL_PROFILES),
  candidate_profile: z.enum(EVAL_PROFILES),
  ...PairedOutcome.shape,
  unpaired_items: Count.describe('Skipped or unlabelled on either side'),
  success_rate_ci95_low: z.number(),
  success_rate_ci95_high: z.number(),
  baseline_total_tokens: Count.describe('For one pass over the paired items'),
  candidate_total_tokens: Count,
  token_delta: z.int(),
  baseline_mean_duration_ms: z.number(),
  candidate_mean_duration_ms: z.number(),
  duration_delta_ms: z.number(),
  cost_adjusted_success_delta_per_1k_tokens: z.number().nullable().describe('Null if no tokens were added'),
  metric_deltas: z.record(MetricName, MetricDelta),
  groups: z.record(GroupName, PairedOutcome),
});
export type EvalComparison = z.infer<typeof EvalComparison>;
