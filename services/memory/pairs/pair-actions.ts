import type { ProposalAction } from '#contracts';
import type { VersionRow } from '../memories/version-table.ts';
import type { FoundPair } from './pair-finder.ts';

/** Returns the action to propose for a pair. */
export function actionFor({ kind, older, newer }: FoundPair): ProposalAction {
  if (kind === 'update') return { type: 'deprecate', memoryId: older.id, supersededBy: newer.id };
  if (kind === 'contradiction')
    return { type: 'link', relation: { type: 'contradicts', fromId: newer.id, toId: older.id } };
  const [fuller, other] = newer.keywords.length > older.keywords.length ? [newer, older] : [older, newer];
  return { type: 'merge', keepId: fuller.id, mergeIds: [other.id] };
}

/** Returns whether the two memories are already linked by a relation. */
export function areLinked({ relations }: VersionRow, otherId: string): boolean {
  return relations.some(({ fromId, toId }) => fromId === otherId || toId === otherId);
}
