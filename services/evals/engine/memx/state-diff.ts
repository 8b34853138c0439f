import type { StoredFact } from './adapter.ts';

export const CHANGE_TYPES = ['added', 'status_changed', 'content_changed', 'unchanged', 'removed'] as const;
export type ChangeType = (typeof CHANGE_TYPES)[number];

export interface DiffEntry {
  fact_id: string;
  change_type: ChangeType;
  before?: StoredFact;
  after?: StoredFact;
}

/** Lists every fact of the later snapshot, and then those that are gone. */
export function diffOf(earlier: StoredFact[], later: StoredFact[]): DiffEntry[] {
  const byId = (facts: StoredFact[]) => new Map(facts.map((fact) => [fact.fact_id, fact]));
  const [before, after] = [byId(earlier), byId(later)];
  return [...new Set([...after.keys(), ...before.keys()])].map((fact_id) => {
    const sides = { before: before.get(fact_id), after: after.get(fact_id) };
    return { fact_id, change_type: changeOf(sides.before, sides.after), ...sides };
  });
}

function changeOf(before: StoredFact | undefined, after: StoredFact | undefined): ChangeType {
  if (!before) return 'added';
  if (!after) return 'removed';
  if (before.status !== after.status) return 'status_changed';
  return before.content === after.content ? 'unchanged' : 'content_changed';
}
