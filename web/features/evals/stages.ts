import type { EvalResult } from '#contracts';

/** Returns the first stage at which a failed item went wrong, as far as its scores tell. */
export function stageOfFailure({
  scores,
  memory_ids,
  groups,
}: Pick<EvalResult, 'scores' | 'memory_ids' | 'groups'>): string {
  const isShort = (...names: string[]): boolean => names.some((name) => (scores[name] ?? 1) < 1);
  const isAny = (...names: string[]): boolean => names.some((name) => (scores[name] ?? 0) > 0);
  if (groups.some((group) => /^eval_type:(?:command|agent_build)/.test(group))) return 'task';
  // An answer lists only what it cites, so it may list nothing although all was recalled.
  if (memory_ids.length === 0 && !isAny('recall_at_k', 'recall_proxy')) return 'nothing recalled';
  if (isShort('recall_at_k', 'tag_recall_at_k', 'file_recall_at_k', 'recall_proxy')) return 'retrieval';
  if (isAny('stale_citations', 'stale_assertion_hits')) return 'staleness';
  return 'topic_recall' in scores ? 'briefing' : 'recall_proxy' in scores ? 'ranking' : 'answer';
}
