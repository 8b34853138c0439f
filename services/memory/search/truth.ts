import type { PairKind } from '#contracts';
import type { StoredVersion } from '../memories/version.ts';
import type { Scores } from './fuse.ts';

/** A conflict is two memories that seem to disagree. */
export interface Conflict {
  kind: Exclude<PairKind, 'duplicate'>;
  older: StoredVersion;
  newer: StoredVersion;
  /** This is true if somebody has linked the two. The pair finder is often wrong, so its findings only add a label. */
  isConfirmed: boolean;
}

export const STALE_FACTOR = 0.3;
/** Multiplying a score by this ranks another memory directly below it. */
const JUST_BELOW = 1 - 1e-6;
/** A later note with less than this share of the earlier one's cosine is only attached to it. */
const MIN_SHARE_OF_COSINE = 0.9;

/** Moves each side of a confirmed contradiction up beside its opposite. */
export function besideOpposites(given: Scores, conflicts: Conflict[]): Scores {
  const scores = new Map(given);
  const scoreOf = ({ doc }: StoredVersion): number => scores.get(doc) ?? 0;
  for (const { older, newer } of conflicts.filter(({ isConfirmed }) => isConfirmed)) {
    const [higher, lower] = scoreOf(older) > scoreOf(newer) ? [older, newer] : [newer, older];
    scores.set(lower.doc, scoreOf(higher) * JUST_BELOW);
  }
  return scores;
}

/** Describes how a memory matches a query. */
export interface Match {
  /** These are the query's terms that the memory holds, and its attributes that the query names, such as its date. */
  signals: Set<string>;
  /** This is null if the memory has no vector yet. */
  cosine: number | null;
  isStale?: boolean;
}

/**
 * Moves a later note ahead of an earlier one if it matches the query as well. An update need not match as well, since
 * the query may name the value that has changed. `later` has the latest first.
 */
export function laterFirst(
  given: Scores,
  later: Map<number, number[]>,
  matchOf: (doc: number) => Match,
  updates: (later: number, earlier: number) => boolean = () => false,
): Scores {
  const scores = new Map(given);
  // An update counts only if it is the one later note, since several that differ in a value may be a series.
  const overtakes = (other: number, doc: number): boolean =>
    (later.get(doc)?.length === 1 && updates(other, doc)) || matchesAsWell(matchOf(other), matchOf(doc));
  for (const [doc, others] of [...later].sort(([, a], [, b]) => b.length - a.length)) {
    const passed = [doc];
    for (const other of others.toReversed()) {
      if (!given.has(other) || matchOf(other).isStale || !overtakes(other, doc)) continue;
      const behind = passed.filter((it) => overtakes(other, it)).map((it) => scores.get(it)! / JUST_BELOW);
      scores.set(other, Math.max(scores.get(other)!, ...behind));
      passed.push(other);
    }
  }
  return scores;
}

/** Where the earlier note matched by meaning alone, the later one must be as close. */
function matchesAsWell(later: Match, earlier: Match): boolean {
  const share = earlier.signals.size > 0 ? MIN_SHARE_OF_COSINE : 1;
  return (
    [...earlier.signals].every((signal) => later.signals.has(signal)) &&
    (later.cosine === null || later.cosine >= share * (earlier.cosine ?? 0))
  );
}

/**
 * Moves the notes that answer the query ahead of all commits, since a commit says what was once done and a note says
 * what holds.
 */
export function notesBeforeCommits(given: Scores, notes: number[], commits: number[]): Scores {
  const scores = new Map(given);
  let floor = Math.max(0, ...commits.map((doc) => given.get(doc)!));
  for (const doc of notes.toSorted((a, b) => given.get(a)! - given.get(b)!))
    if (floor > 0 && given.get(doc)! <= floor) scores.set(doc, (floor /= JUST_BELOW));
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
