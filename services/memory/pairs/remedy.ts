import type { ProposalAction } from '#contracts';
import type { VersionRow } from '../memories/version-table.ts';
import type { FoundPair } from './pair-finder.ts';

/** What to propose for a pair. */
export function remedyFor({ kind, older, newer }: FoundPair): ProposalAction {
  if (kind === 'update') return { type: 'deprecate', memoryId: older.id, supersededBy: newer.id };
  if (kind === 'contradiction')
    return { type: 'link', relation: { type: 'contradicts', fromId: newer.id, toId: older.id } };
  const [fuller, other] = newer.keywords.length > older.keywords.length ? [newer, older] : [older, newer];
  return { type: 'merge', keepId: fuller.id, mergeIds: [other.id] };
}

/** Somebody has already said how the two stand to each other. */
export function isSettled({ relations }: VersionRow, otherId: string): boolean {
  return relations.some(({ fromId, toId }) => fromId === otherId || toId === otherId);
}
