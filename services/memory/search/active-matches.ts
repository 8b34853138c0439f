import type { Candidate } from '../index/search-index.ts';
import type { Succession } from '../subjects/successors.ts';
import type { Evidence } from './abstain.ts';
import type { Scores } from './fuse.ts';
import { STALE_FACTOR } from './truth.ts';

/** Describes an active memory that a query matched, either itself or through memories that it superseded. */
export interface ActiveMatch {
  id: string;
  /** This is absent if only a superseded memory matched. */
  kind?: Candidate['kind'];
  score: number;
  /** This holds the memory's own evidence, and that of each superseded memory that matched. */
  evidence: Evidence[];
  /** These are the ids of the superseded memories that matched. */
  replaces: string[];
}

/**
 * Returns the matches by doc. It lowers the scores of stale memories, and passes each superseded memory's match to its
 * successor.
 */
export function activeMatchesOf(
  candidates: Candidate[],
  scores: Scores,
  evidence: Map<number, Evidence>,
  successions: Succession[],
): Map<number, ActiveMatch> {
  const sunk = (doc: number, stale: boolean): number => scores.get(doc)! * (stale ? STALE_FACTOR : 1);
  const matches = new Map<number, ActiveMatch>();
  for (const { doc, id, kind, stale } of candidates.filter(({ retired }) => !retired))
    matches.set(doc, { id, kind, score: sunk(doc, stale), evidence: [evidence.get(doc)!], replaces: [] });
  for (const { doc, id, stale, retiredDoc, retiredId } of successions) {
    const standing = matches.get(doc) ?? { id, score: 0, evidence: [], replaces: [] };
    standing.score = Math.max(standing.score, sunk(retiredDoc, stale));
    standing.evidence.push(evidence.get(retiredDoc)!);
    standing.replaces.push(retiredId);
    matches.set(doc, standing);
  }
  return matches;
}
