import type { DreamStep, ProposalAction } from '#contracts';
import type { VersionRow } from '../memories/version-table.ts';
import type { FoundPair } from '../pairs/pair-finder.ts';
import { actionFor } from '../pairs/pair-actions.ts';

export const MAX_RETIRED = 10;
const MAX_STEPS = 20;

/** A candidate is a step with its memories in full. */
export type Candidate = Omit<DreamStep, 'memories'> & { memories: VersionRow[] };

export function candidateFor(found: FoundPair): Candidate {
  const { kind, reason, olderId, newerId, older, newer } = found;
  return { kind, reason, action: actionFor(found), memories: [older, newer], pair: { kind, reason, olderId, newerId } };
}

/** Returns the action that merges the memories into the first of them. */
export function mergeOf([kept, ...others]: VersionRow[], text?: string): ProposalAction {
  return { type: 'merge', keepId: kept!.id, mergeIds: others.map(({ id }) => id), text };
}

export function retiredBy(steps: Pick<DreamStep, 'action'>[]): number {
  const countOf = (action: ProposalAction): number =>
    action.type === 'merge' ? action.mergeIds.length : Number(action.type === 'deprecate');
  return steps.reduce((sum, { action }) => sum + countOf(action), 0);
}

export function allPairsOf<Item>(items: Item[]): [Item, Item][] {
  return items.flatMap((first, index) => items.slice(index + 1).map((second): [Item, Item] => [first, second]));
}

/**
 * Takes candidates in order while they fit the limits. No memory is in two steps, so each step can be undone by itself.
 */
export function chooseSteps(candidates: Candidate[]): { steps: DreamStep[]; deferred: number } {
  const steps: DreamStep[] = [];
  const taken = new Set<string>();
  let deferred = 0;
  for (const candidate of candidates) {
    const memories = candidate.memories.map(({ id, version, text }) => ({ id, version, text }));
    if (memories.some(({ id }) => taken.has(id))) continue;
    for (const { id } of memories) taken.add(id);
    if (steps.length < MAX_STEPS && retiredBy([...steps, candidate]) <= MAX_RETIRED)
      steps.push({ ...candidate, memories });
    else deferred++;
  }
  return { steps, deferred };
}
