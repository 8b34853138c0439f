import { resolveReference } from '#checkout/decisions/references';
import type { Source } from '#contracts';

export interface StoredRecord extends Pick<Source, 'repository' | 'decisionStatus' | 'supersedes' | 'supersededBy'> {
  id: string;
  path: string;
}

/** `fromId` supersedes `toId`. */
export interface Succession {
  fromId: string;
  toId: string;
}

/** Returns the successions that the records declare, leaving out any that would form a cycle. */
export function successionsAmong(records: StoredRecord[]): Succession[] {
  const idsOf = ({ repository, path }: StoredRecord, references: string[] = []): string[] => {
    const own = references.length > 0 ? records.filter((record) => record.repository === repository) : [];
    return references.flatMap((reference) => resolveReference(reference, path, own)?.id ?? []);
  };
  // A record's own "superseded by" takes precedence. A record that was never accepted replaces nothing.
  const declared = [
    ...records.flatMap((old) => idsOf(old, old.supersededBy).map((fromId) => ({ fromId, toId: old.id }))),
    ...records
      .filter(({ decisionStatus }) => decisionStatus !== 'proposed' && decisionStatus !== 'rejected')
      .flatMap((later) => idsOf(later, later.supersedes).map((toId) => ({ fromId: later.id, toId }))),
  ];
  const kept: Succession[] = [];
  for (const succession of declared) {
    const retired = new Set([succession.toId]);
    for (const id of retired) for (const { fromId, toId } of kept) if (fromId === id) retired.add(toId);
    if (!retired.has(succession.fromId) && !kept.some((other) => isSame(other, succession))) kept.push(succession);
  }
  return kept;
}

export const isSame = (a: Succession, b: Succession): boolean => a.fromId === b.fromId && a.toId === b.toId;
