import type { PairKind } from '#contracts';
import { isNewer, type StoredVersion } from '../memories/version.ts';
import type { Scores } from './fuse.ts';

/** Two memories of which a reader should see both, or the newer first. */
export interface Conflict {
  kind: Exclude<PairKind, 'duplicate'>;
  older: StoredVersion;
  newer: StoredVersion;
  /** Two notes that differ only in a number may be two of a series, and the query wants the older by its number. */
  asksForOlder: boolean;
}

export const STALE_FACTOR = 0.3;
/** Close enough that nothing else comes between. */
const NEXT_TO = 1 - 1e-6;

/** Stage 5, for pairs: a contradiction moves up beside its opposite, and a correction ahead of what it corrects. */
export function settleConflicts(given: Scores, conflicts: Conflict[]): Scores {
  const scores = new Map(given);
  const scoreOf = ({ doc }: StoredVersion): number => scores.get(doc) ?? 0;
  for (const { older, newer } of conflicts.filter(({ kind }) => kind === 'contradiction')) {
    const [higher, lower] = scoreOf(older) > scoreOf(newer) ? [older, newer] : [newer, older];
    scores.set(lower.doc, scoreOf(higher) * NEXT_TO);
  }
  // Oldest first, so that the last of a chain of corrections ends up on top.
  const updates = conflicts
    .filter(({ kind, asksForOlder }) => kind === 'update' && !asksForOlder)
    .sort((a, b) => Number(isNewer(a.newer, b.newer)) - Number(isNewer(b.newer, a.newer)));
  for (const { older, newer } of updates) {
    if (scoreOf(newer) <= scoreOf(older)) scores.set(newer.doc, scoreOf(older) / NEXT_TO);
  }
  return scores;
}

export function labelsOf(doc: number, conflicts: Conflict[]): { outdatedBy: string[]; contradicts: string[] } {
  const own = conflicts.filter(({ older, newer }) => older.doc === doc || newer.doc === doc);
  return {
    outdatedBy: own.filter(({ kind, older }) => kind === 'update' && older.doc === doc).map(({ newer }) => newer.id),
    contradicts: own
      .filter(({ kind }) => kind === 'contradiction')
      .map(({ older, newer }) => (older.doc === doc ? newer : older).id),
  };
}
