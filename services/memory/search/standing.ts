import type { Candidate } from '../index/search-index.ts';
import type { Succession } from '../subjects/successors.ts';
import type { Evidence } from './abstain.ts';
import type { Scores } from './fuse.ts';
import { STALE_FACTOR } from './truth.ts';

/** An active memory that a query has reached, by its own words or by those of memories that it superseded. */
export interface Standing {
  id: string;
  /** Absent if only a superseded memory matched. */
  kind?: Candidate['kind'];
  score: number;
  /** Its own, and that of each superseded memory. */
  evidence: Evidence[];
  /** The ids of the superseded memories that matched. */
  replaces: string[];
}

/** Sinks what is stale, and hands each superseded memory's match on to its successor. By doc. */
export function standingsOf(
  candidates: Candidate[],
  scores: Scores,
  evidence: Map<number, Evidence>,
  successions: Succession[],
): Map<number, Standing> {
  const sunk = (doc: number, stale: boolean): number => scores.get(doc)! * (stale ? STALE_FACTOR : 1);
  const standings = new Map<number, Standing>();
  for (const { doc, id, kind, stale } of candidates.filter(({ retired }) => !retired))
    standings.set(doc, { id, kind, score: sunk(doc, stale), evidence: [evidence.get(doc)!], replaces: [] });
  for (const { doc, id, stale, retiredDoc, retiredId } of successions) {
    const standing = standings.get(doc) ?? { id, score: 0, evidence: [], replaces: [] };
    standing.score = Math.max(standing.score, sunk(retiredDoc, stale));
    standing.evidence.push(evidence.get(retiredDoc)!);
    standing.replaces.push(retiredId);
    standings.set(doc, standing);
  }
  return standings;
}
