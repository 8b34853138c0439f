import type { Sensitivity, TranscriptEntry } from '#contracts';
import { exactLessons } from './extract.ts';
import { isObjection } from './statements.ts';

const THRESHOLDS: Record<Sensitivity, number> = { conservative: 6, balanced: 4, eager: 3 };
const POINTS = { repeated_correction: 5, failure_recovery: 4, repeated_tool_sequence: 3, substantial_success: 2 };

export interface Admission {
  /** This is null if the run is admitted. */
  skipped: 'non_main_session' | 'invalid_current_span' | 'ineligible_stop' | 'trivial_run' | 'below_threshold' | null;
  signals: string[];
  score: number;
}

/** Decides by fixed rules, without a model, whether a finished run is worth a reflection. */
export function admit(run: TranscriptEntry[], tokens: number, sensitivity: Sensitivity): Admission {
  const skip = (skipped: Admission['skipped']): Admission => ({ skipped, signals: [], score: 0 });
  const entries = run.filter(({ subagent }) => !subagent);
  if (entries.length === 0 && run.length > 0) return skip('non_main_session');
  const prompts = entries.filter(({ kind }) => kind === 'prompt');
  if (prompts.length === 0) return skip('invalid_current_span');
  if (exactLessons(entries).some(({ kind }) => ['request', 'rule', 'procedure'].includes(kind)))
    return { skipped: null, signals: ['explicit_request'], score: 0 };
  if (entries.at(-1)?.kind === 'interruption') return skip('ineligible_stop');
  const calls = entries.filter(({ outcome }) => outcome !== undefined);
  if (prompts.length <= 1 && calls.length === 0) return skip('trivial_run');

  const successes = calls.filter(({ outcome }) => outcome === 'ok');
  const found = {
    repeated_correction: prompts.filter(({ text }) => isObjection(text)).length >= 2,
    failure_recovery: recovers(calls),
    repeated_tool_sequence: repeatsAPair(calls.map(toolOf)),
    substantial_success:
      successes.length >= 3 &&
      calls.every(({ outcome }) => outcome !== 'failed') &&
      entries.some(({ kind }) => kind === 'message'),
  };
  const signals = (Object.keys(POINTS) as (keyof typeof POINTS)[]).filter((signal) => found[signal]);
  const points = signals.reduce((sum, signal) => sum + POINTS[signal], 0);
  const score =
    points && points + [prompts.length >= 4, successes.length >= 5, tokens >= 12_000].filter(Boolean).length;
  return { skipped: score >= THRESHOLDS[sensitivity] ? null : 'below_threshold', signals, score };
}

const toolOf = ({ kind, text }: TranscriptEntry): string => (kind === 'tool' ? text : kind);

function recovers(calls: TranscriptEntry[]): boolean {
  const failed = new Set<string>();
  return calls.some((call) => {
    if (call.outcome === 'failed') failed.add(toolOf(call));
    return call.outcome === 'ok' && failed.has(toolOf(call));
  });
}

/** Returns whether the same two tools were called in a row twice, without overlap. */
function repeatsAPair(tools: string[]): boolean {
  const firstAt = new Map<string, number>();
  return tools.slice(1).some((tool, index) => {
    const pair = `${tools[index]}\n${tool}`;
    if (!firstAt.has(pair)) firstAt.set(pair, index);
    return index - firstAt.get(pair)! >= 2;
  });
}
