import type { EvalComparison, EvalCondition, EvalProfile, EvalRunHead, PairedOutcome } from '#contracts';
import type { Verdict } from '#engine/compare/gate';
import type { Artifact } from '#engine/run/artifact';
import type { Check } from '#engine/suite/checks';
import { grid, paragraphs } from '../render/report.ts';
import { counted, fields, minuteOf, oneLine, plain, styled, table } from '../render/terminal.ts';

const FAILURES_SHOWN = 10;
const STATUS_STYLES = { ok: 'green', warn: 'yellow', fail: 'red' } as const;

export interface DryRun {
  dry_run: true;
  suite: string;
  suite_checksum: string;
  profile: EvalProfile;
  repeats: number;
  /** The number of memories that would be loaded, or null if a live project would be queried. */
  memories: number | null;
  runs: { condition: EvalCondition; file: string }[];
  items: { id: string; eval_type: string; commands: string[] }[];
}

const figure = (value: number): string => value.toFixed(3);
const signed = (value: number): string => `${value < 0 ? '' : '+'}${figure(value)}`;
const interval = (low: number, high: number): string => `${signed(low)} to ${signed(high)}`;
const brief = (value: number): string => String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
const suiteOf = (of: { suite: string; suite_checksum: string }): string =>
  `${of.suite} (${of.suite_checksum.slice(0, 12)})`;
const statusOf = (status: Check['status']): string => styled(STATUS_STYLES[status], status.padEnd(5));

export function describeChecks(checks: Check[]): string {
  return checks
    .map(({ name, status, message }) => `${statusOf(status)} ${name.padEnd(18)} ${oneLine(message)}`)
    .join('\n');
}

export function describeDryRun(plan: DryRun): string {
  const types = plan.items.map((item) => item.eval_type);
  const counts = [...new Set(types)].map((type) => `${types.filter((other) => other === type).length} ${type}`);
  // A table would cut a long command short, and the user must read all of it to decide whether to trust it.
  const commands = plan.items.flatMap(({ id, commands }) =>
    commands.map((command) => `${oneLine(id)}: $ ${plain(command).replaceAll('\n', '\n    ')}`),
  );
  return paragraphs(
    fields({
      Suite: suiteOf(plan),
      Items: counts.join(', '),
      Memories: plan.memories === null ? "the project's own" : `${plan.memories}, in a throw-away project`,
      Profile: plan.profile,
      Repeats: String(plan.repeats),
      'Would write': plan.runs.map(({ file }) => file).join(', '),
    }),
    commands.join('\n'),
    'This was a dry run: nothing was run or written.',
  );
}

export function describeRun(artifact: Artifact, file: string): string {
  const {
    passed_items: passed,
    scored_items: scored,
    unscored_items: unscored,
    latency_ms: latency,
  } = artifact.summary;
  // An item that fails in several repeats is listed once.
  const failed = [
    ...new Map(artifact.results.filter(({ success }) => success === false).map((it) => [it.item_id, it])).values(),
  ];
  const failures = failed
    .slice(0, FAILURES_SHOWN)
    .map((result) => `${statusOf('fail')} ${oneLine(`${result.item_id}: ${result.notes.join('; ')}`)}`);
  if (failed.length > FAILURES_SHOWN)
    failures.push(`The file has ${counted(failed.length - FAILURES_SHOWN, 'more failure')}.`);
  return paragraphs(
    fields({
      Suite: suiteOf(artifact),
      Labels: artifact.label_status,
      Condition: `${artifact.condition}, ${artifact.models.answer ?? artifact.profile}`,
      Passed: `${passed} of ${scored}${unscored ? `, with ${unscored} not scored` : ''}`,
      Tokens: String(artifact.summary.token_usage.total_tokens),
      Latency: latency && `median ${latency.p50} ms, p95 ${latency.p95} ms`,
      File: file,
    }),
    fields(Object.fromEntries(Object.entries(artifact.summary.metrics).map(([name, value]) => [name, figure(value)]))),
    failures.join('\n'),
  );
}

export function describeComparison(comparison: EvalComparison, file: string): string {
  const { baseline_condition: baseline, candidate_condition: candidate } = comparison;
  const rates = (outcome: PairedOutcome): string[] => [
    figure(outcome.baseline_success_rate),
    figure(outcome.candidate_success_rate),
    signed(outcome.success_rate_delta),
  ];
  const [before, after, change] = rates(comparison);
  const metrics = Object.entries(comparison.metric_deltas).map(([name, delta]) => [
    name,
    String(delta.items),
    figure(delta.baseline_mean),
    figure(delta.candidate_mean),
    signed(delta.mean_delta),
    interval(delta.ci95_low, delta.ci95_high),
  ]);
  const groups = Object.entries(comparison.groups).map(([name, group]) => [
    name,
    String(group.paired_items),
    ...rates(group),
    brief(group.mcnemar_p_value),
  ]);
  return paragraphs(
    fields({
      Suite: `${suiteOf(comparison)}, ${counted(comparison.paired_items, 'paired item')}`,
      Success: `${baseline} ${before}, ${candidate} ${after}`,
      Change: `${change} (95% interval ${interval(comparison.success_rate_ci95_low, comparison.success_rate_ci95_high)})`,
      McNemar: `${comparison.mcnemar_b} gained, ${comparison.mcnemar_c} lost, p = ${brief(comparison.mcnemar_p_value)}`,
      Tokens: `${comparison.baseline_total_tokens} to ${comparison.candidate_total_tokens}`,
      Latency: `mean ${comparison.baseline_mean_duration_ms.toFixed(1)} ms to ${comparison.candidate_mean_duration_ms.toFixed(1)} ms`,
      File: file,
    }),
    metrics.length > 0 && grid(['metric', 'items', baseline, candidate, 'change', '95% interval'], metrics),
    grid(['group', 'items', baseline, candidate, 'change', 'p'], groups),
  );
}

export function describeVerdict({ passed, rules, reasons }: Verdict, comparison: EvalComparison): string {
  const kept = rules.filter((rule) => rule.passed);
  const subject = `${comparison.candidate_condition} against ${comparison.baseline_condition} on ${oneLine(comparison.suite)}`;
  return [
    ...kept.map(
      ({ rule, limit, actual }) =>
        `${statusOf('ok')} ${oneLine(rule)} is ${limit}, and the comparison has ${brief(actual!)}.`,
    ),
    ...reasons.map((reason) => `${statusOf('fail')} ${oneLine(reason)}`),
    `${passed ? 'Passed' : 'Failed'}: ${subject}.`,
  ].join('\n');
}

export function describeRecords(runs: EvalRunHead[], comparisons: EvalComparison[]): string {
  const runRows = runs.map(({ id, created_at: at, suite, condition, summary, git_head: commit }) => [
    id,
    minuteOf(at),
    suite,
    condition,
    `${summary.passed_items} of ${summary.scored_items}`,
    commit?.slice(0, 8) ?? '',
  ]);
  const comparisonRows = comparisons.map((comparison) => [
    comparison.id,
    minuteOf(comparison.created_at),
    comparison.suite,
    `${comparison.candidate_condition} against ${comparison.baseline_condition}`,
    signed(comparison.success_rate_delta),
    brief(comparison.mcnemar_p_value),
  ]);
  return paragraphs(
    table(['run', 'when', 'suite', 'condition', 'passed', 'commit'], runRows),
    comparisons.length > 0 ? table(['comparison', 'when', 'suite', 'conditions', 'change', 'p'], comparisonRows) : '',
  );
}
