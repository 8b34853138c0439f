import { ProblemError, type EvalComparison, type EvalRun, type MetricDelta, type PairedOutcome } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { byItem, type ItemOutcome } from './by-item.ts';
import { bootstrapInterval, mcNemar, mean, sum } from './statistics.ts';

interface Pair {
  baseline: ItemOutcome;
  candidate: ItemOutcome;
}

const refusal = (message: string): ProblemError => new ProblemError('invalid_input', message);

/** Pairs two conditions item by item. Several runs on one side are further repeats. */
export function compareRuns(baselineRuns: EvalRun[], candidateRuns: EvalRun[]): EvalComparison {
  requireOneSuite([...baselineRuns, ...candidateRuns]);
  const [baseline, candidate] = [sideOf('baseline', baselineRuns), sideOf('candidate', candidateRuns)];
  const both = [...baseline.items].flatMap(([id, outcome]): Pair[] => {
    const other = candidate.items.get(id);
    return other ? [{ baseline: outcome, candidate: other }] : [];
  });
  const pairs = both.filter((pair) => pair.baseline.passed !== null && pair.candidate.passed !== null);
  if (pairs.length === 0) throw refusal('No item was scored on both sides. Label the items, and run the suite again.');

  const outcome = outcomeOf(pairs);
  const interval = bootstrapInterval(pairs.map((pair) => Number(pair.candidate.passed) - Number(pair.baseline.passed)));
  const tokensOf = (side: keyof Pair): number => Math.round(sum(pairs.map((pair) => pair[side].tokens)));
  const durationOf = (side: keyof Pair): number => mean(pairs.map((pair) => pair[side].milliseconds));
  const addedTokens = tokensOf('candidate') - tokensOf('baseline');
  const groups = [...new Set(pairs.flatMap((pair) => pair.candidate.groups))].sort();
  return {
    // The same runs get the same id, so that comparing them again stores no second copy.
    id: `ec_${sha256(JSON.stringify([baseline.ids, candidate.ids])).slice(0, 12)}`,
    created_at: new Date().toISOString(),
    suite: candidate.first.suite,
    suite_checksum: candidate.first.suite_checksum,
    baseline_runs: baseline.ids,
    candidate_runs: candidate.ids,
    baseline_condition: baseline.first.condition,
    candidate_condition: candidate.first.condition,
    baseline_profile: baseline.first.profile,
    candidate_profile: candidate.first.profile,
    ...outcome,
    unpaired_items: new Set([...baseline.itemIds, ...candidate.itemIds]).size - pairs.length,
    success_rate_ci95_low: interval.low,
    success_rate_ci95_high: interval.high,
    baseline_total_tokens: tokensOf('baseline'),
    candidate_total_tokens: tokensOf('candidate'),
    token_delta: addedTokens,
    baseline_mean_duration_ms: durationOf('baseline'),
    candidate_mean_duration_ms: durationOf('candidate'),
    duration_delta_ms: durationOf('candidate') - durationOf('baseline'),
    cost_adjusted_success_delta_per_1k_tokens:
      addedTokens > 0 ? (1000 * outcome.success_rate_delta) / addedTokens : null,
    metric_deltas: metricDeltas(both),
    groups: Object.fromEntries(
      groups.map((group) => [group, outcomeOf(pairs.filter((pair) => pair.candidate.groups.includes(group)))]),
    ),
  };
}

function requireOneSuite([first, ...others]: EvalRun[]): void {
  const mismatch = others.find((run) => run.suite_checksum !== first?.suite_checksum);
  if (!first || !mismatch) return;
  const [one, other] = [first, mismatch].map((run) => `${run.suite} (${run.suite_checksum.slice(0, 12)})`);
  throw refusal(`These runs are of different suites: ${one} and ${other}. Run both conditions on the same suite.`);
}

function sideOf(side: keyof Pair, given: EvalRun[]) {
  const runs = [...new Map(given.map((run) => [run.id, run])).values()];
  const kinds = new Set(runs.map(({ condition, profile, models }) => `${condition} (${models.answer ?? profile})`));
  if (!runs[0] || kinds.size > 1)
    throw refusal(`The ${side} must be runs of one condition and model, and is: ${[...kinds].join(', ')}.`);
  const results = runs.flatMap((run) => run.results);
  return {
    first: runs[0],
    ids: runs.map(({ id }) => id).sort(),
    itemIds: results.map((result) => result.item_id),
    items: byItem(results),
  };
}

function outcomeOf(pairs: Pair[]): PairedOutcome {
  const count = (holds: (pair: Pair) => boolean | null): number => pairs.filter(holds).length;
  const gained = count(({ baseline, candidate }) => candidate.passed && !baseline.passed);
  const lost = count(({ baseline, candidate }) => baseline.passed && !candidate.passed);
  return {
    paired_items: pairs.length,
    baseline_success_rate: count(({ baseline }) => baseline.passed) / pairs.length,
    candidate_success_rate: count(({ candidate }) => candidate.passed) / pairs.length,
    success_rate_delta: (gained - lost) / pairs.length,
    mcnemar_b: gained,
    mcnemar_c: lost,
    mcnemar_p_value: mcNemar(gained, lost),
  };
}

/** Each metric is compared over the items that have it on both sides. */
function metricDeltas(pairs: Pair[]): Record<string, MetricDelta> {
  const deltas: Record<string, MetricDelta> = {};
  for (const name of [...new Set(pairs.flatMap((pair) => Object.keys(pair.candidate.scores)))].sort()) {
    const scored = pairs.flatMap(({ baseline, candidate }) => {
      const [before, after] = [baseline.scores[name], candidate.scores[name]];
      return before === undefined || after === undefined ? [] : { before, after };
    });
    if (scored.length === 0) continue;
    const differences = scored.map(({ before, after }) => after - before);
    const { low, high } = bootstrapInterval(differences);
    deltas[name] = {
      items: scored.length,
      baseline_mean: mean(scored.map(({ before }) => before)),
      candidate_mean: mean(scored.map(({ after }) => after)),
      mean_delta: mean(differences),
      ci95_low: low,
      ci95_high: high,
    };
  }
  return deltas;
}
