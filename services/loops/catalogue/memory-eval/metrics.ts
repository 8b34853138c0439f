import type { EvalResult, Output, ProposalStatus, RunSummary, SearchReply } from '#contracts';
import { withLaterNotes } from '#contracts/citation';

/** A context pack usually holds this many memories. */
export const TOP = 5;
/** Ratings are free text, and these count as useful. */
const POSITIVE_RATING = /^(?:useful|helpful|good|great|yes|up|\+1|[45])$/i;

/** A metric for which nothing has been recorded is null, and never perfect. */
export type Metrics = Record<string, number | null>;

export const meanOf = (values: (number | boolean)[]): number | null =>
  values.length > 0 ? values.reduce<number>((sum, value) => sum + Number(value), 0) / values.length : null;

/** Nobody has labelled the queries, so what they found when they were asked stands in for the truth. */
export function scoresOf(
  foundThen: string[],
  { results, insufficientEvidence }: SearchReply,
  compared = TOP,
): Record<string, number> {
  const told = insufficientEvidence ? [] : results.slice(0, TOP);
  const given = new Set(withLaterNotes(told).map(({ id }) => id));
  const scores = {
    recall_proxy: meanOf(
      foundThen.slice(0, TOP).map((id) => !insufficientEvidence && results.some((result) => result.id === id)),
    ),
    precision_proxy: meanOf(told.slice(0, compared).map(({ id }) => foundThen.includes(id))),
    stale_injection_rate: meanOf(
      told.map(({ staleReason, outdatedBy }) => staleReason !== null || outdatedBy.some((id) => !given.has(id))),
    ),
    contradiction_rate: meanOf(told.map(({ contradicts }) => contradicts.length > 0)),
  };
  return Object.fromEntries(Object.entries(scores).filter((entry): entry is [string, number] => entry[1] !== null));
}

/**
 * Returns the share that is stale, among the memories that agents were told and those that logged queries give today.
 */
export function staleInjectionRate(askedAgain: EvalResult[], real: Output<'countStaleTellings'>): number | null {
  let { told, stale } = real;
  for (const { scores, memory_ids: found = [] } of askedAgain) {
    if (scores.stale_injection_rate === undefined) continue;
    const given = Math.min(found.length, TOP);
    told += given;
    stale += Math.round(scores.stale_injection_rate * given);
  }
  return told > 0 ? stale / told : null;
}

/** A run is judged by its rating or else by its decided proposals. One with neither is not counted. */
export function loopMetrics(
  runs: (RunSummary & { proposalIds: string[] })[],
  statuses: Record<string, ProposalStatus>,
): Metrics {
  const verdictsOn = (ids: string[]): boolean[] =>
    ids
      .filter((id) => ['approved', 'rejected', 'undone'].includes(statuses[id] ?? ''))
      .map((id) => statuses[id] === 'approved');
  const judged = runs.flatMap(({ feedback, proposalIds }) => {
    const verdicts = verdictsOn(proposalIds);
    return feedback ? POSITIVE_RATING.test(feedback.rating) : verdicts.length > 0 ? verdicts.includes(true) : [];
  });
  const useful = judged.filter(Boolean).length;
  return {
    acceptedProposalRate: meanOf(verdictsOn(runs.flatMap(({ proposalIds }) => proposalIds))),
    usefulRunRate: meanOf(judged),
    tokensPerUsefulRun: useful > 0 ? runs.reduce((sum, { cost }) => sum + cost.tokens, 0) / useful : null,
  };
}

export function trendOf(metrics: Metrics, before: Metrics | undefined): Metrics {
  return Object.fromEntries(
    Object.entries(metrics).map(([name, value]) => [
      name,
      value !== null && typeof before?.[name] === 'number' ? value - before[name] : null,
    ]),
  );
}
