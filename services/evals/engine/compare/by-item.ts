import type { EvalResult, EvalRunHead, TokenUsage } from '#contracts';
import { mean, percentile, sum } from './statistics.ts';

/** The combined result of an item's repeats. */
export interface ItemOutcome {
  groups: string[];
  /** Whether most of its repeats passed, or null if none was scored. */
  passed: boolean | null;
  scores: Record<string, number>;
  tokens: number;
  milliseconds: number;
}

export function byItem(results: EvalResult[]): Map<string, ItemOutcome> {
  const repeats = new Map<string, EvalResult[]>();
  for (const result of results.filter(({ skipped }) => !skipped))
    repeats.set(result.item_id, [...(repeats.get(result.item_id) ?? []), result]);
  return new Map([...repeats].map(([id, own]) => [id, outcomeOf(own)]));
}

function outcomeOf(repeats: EvalResult[]): ItemOutcome {
  const verdicts = repeats.flatMap(({ success }) => (success === null ? [] : Number(success)));
  return {
    groups: repeats[0]!.groups,
    passed: verdicts.length > 0 ? mean(verdicts) > 0.5 : null,
    scores: meanScores(repeats),
    tokens: mean(repeats.map((result) => result.token_usage.total_tokens)),
    milliseconds: mean(repeats.map((result) => result.duration_ms)),
  };
}

/** Returns each metric's mean over the results that have it. */
function meanScores(scored: { scores: Record<string, number> }[]): Record<string, number> {
  const names = [...new Set(scored.flatMap(({ scores }) => Object.keys(scores)))].sort();
  return Object.fromEntries(names.map((name) => [name, mean(scored.flatMap(({ scores }) => scores[name] ?? []))]));
}

export function usageOf(input: number, output: number): TokenUsage {
  return { input_tokens: input, output_tokens: output, total_tokens: input + output };
}

export function totalUsage(usages: TokenUsage[]): TokenUsage {
  return usageOf(sum(usages.map((usage) => usage.input_tokens)), sum(usages.map((usage) => usage.output_tokens)));
}

export function summarise(results: EvalResult[]): EvalRunHead['summary'] {
  const items = [...byItem(results).values()];
  const scored = items.filter(({ passed }) => passed !== null);
  const durations = results.filter(({ skipped }) => !skipped).map((result) => result.duration_ms);
  return {
    scored_items: scored.length,
    passed_items: scored.filter(({ passed }) => passed).length,
    unscored_items: new Set(results.map((result) => result.item_id)).size - scored.length,
    metrics: meanScores(items),
    token_usage: totalUsage(results.map((result) => result.token_usage)),
    latency_ms: durations.length > 0 ? { p50: percentile(durations, 0.5), p95: percentile(durations, 0.95) } : null,
  };
}
