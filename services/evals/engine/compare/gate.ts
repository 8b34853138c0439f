import { z } from 'zod';
import type { EvalComparison } from '#contracts';
import { badFile, readToml, validated } from '../user-files.ts';

/** A mean of fractions can miss its exact value by this much. */
const ROUNDING = 1e-12;

const Share = z.number().min(0).max(1);

/** The schema is strict, because a misspelt rule would otherwise pass everything. */
const Policy = z.strictObject({
  name: z.string().optional(),
  description: z.string().optional(),
  min_paired_items: z.int().min(0).optional(),
  min_success_rate_delta: z.number().min(-1).max(1).optional(),
  max_mcnemar_p_value: Share.optional(),
  max_token_delta: z.number().optional(),
  min_candidate_success_rate: Share.optional(),
  min_metric_delta: z.record(z.string(), z.number()).default({}),
  min_group_candidate_success_rate: z.record(z.string(), Share).default({}),
});
export type Policy = z.infer<typeof Policy>;

export interface RuleResult {
  rule: string;
  limit: number;
  /** This is null if the comparison lacks the figure, which fails the rule. */
  actual: number | null;
  passed: boolean;
}

export interface Verdict {
  passed: boolean;
  reasons: string[];
  rules: RuleResult[];
  /** This is false if the policy asks for no gain, so that passing it proves none. */
  fails_a_tie: boolean;
}

export async function loadPolicy(path: string): Promise<Policy> {
  const policy = validated(Policy, await readToml(path, 'Give --policy a gate in TOML.'), path);
  const { min_metric_delta: metrics, min_group_candidate_success_rate: groups } = policy;
  if (![policy, metrics, groups].flatMap((table) => Object.values<unknown>(table)).some(Number.isFinite))
    throw badFile(path, 'sets no rule. Add one, such as min_success_rate_delta = 0.1.');
  return policy;
}

export function applyGate(comparison: EvalComparison, policy: Policy): Verdict {
  const rules: RuleResult[] = [];
  const reasons: string[] = [];
  const check = (rule: string, limit: number | undefined, actual: number | undefined, objection?: string): void => {
    if (limit === undefined) return;
    const excess = actual === undefined ? Infinity : rule.startsWith('min_') ? limit - actual : actual - limit;
    const passed = excess <= ROUNDING && !objection;
    rules.push({ rule, limit, actual: actual ?? null, passed });
    const found = actual === undefined ? 'does not have it' : `has ${Number(actual.toPrecision(4))}`;
    if (!passed) reasons.push(`${rule} is ${limit}, and ${objection ?? `the comparison ${found}`}.`);
  };

  const asksForSignificance = (policy.max_mcnemar_p_value ?? 1) < 1;
  // The test is two-sided, so a clear loss has a small p-value too.
  const isWorse = asksForSignificance && comparison.mcnemar_c > comparison.mcnemar_b;
  check('min_paired_items', policy.min_paired_items, comparison.paired_items);
  check('min_success_rate_delta', policy.min_success_rate_delta, comparison.success_rate_delta);
  check(
    'max_mcnemar_p_value',
    policy.max_mcnemar_p_value,
    comparison.mcnemar_p_value,
    isWorse ? 'the candidate loses more items than it gains' : undefined,
  );
  check('max_token_delta', policy.max_token_delta, comparison.token_delta);
  check('min_candidate_success_rate', policy.min_candidate_success_rate, comparison.candidate_success_rate);
  for (const [metric, floor] of Object.entries(policy.min_metric_delta))
    check(`min_metric_delta.${metric}`, floor, comparison.metric_deltas[metric]?.mean_delta);
  for (const [group, floor] of Object.entries(policy.min_group_candidate_success_rate))
    check(`min_group_candidate_success_rate.${group}`, floor, comparison.groups[group]?.candidate_success_rate);

  const gains = [
    policy.min_success_rate_delta,
    -(policy.max_token_delta ?? 0),
    ...Object.values(policy.min_metric_delta),
  ];
  const failsATie = asksForSignificance || gains.some((gain = 0) => gain > ROUNDING);
  return { passed: reasons.length === 0, reasons, rules, fails_a_tie: failsATie };
}
