import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Any, IsNull } from 'typeorm';
import type { Pair } from '#contracts';
import { Database } from '#platform/database/database';
import { cosinesBetween } from '../index/vector-table.ts';
import { findVersions, type VersionRow } from '../memories/version-table.ts';
import { isNewer } from '../memories/version.ts';
import { Spaces } from '../spaces/spaces.ts';
import { claimOf, MAX_CLAIM_LENGTH, type Claim } from './claim.ts';
import { classifyPair } from './classify.ts';
import { Neighbours } from './neighbours.ts';

/**
 * A memory with this many neighbours that differ from it in one value is one of a series, and corrects none of them.
 */
const SERIES = 3;

export interface FoundPair extends Pair {
  older: VersionRow;
  newer: VersionRow;
}

interface PairCandidate {
  memory: VersionRow;
  doc: number;
}

/** Finds the duplicates, updates and contradictions of memories among their nearest neighbours. */
@Injectable()
export class PairFinder {
  constructor(
    private readonly database: Database,
    private readonly spaces: Spaces,
    private readonly neighbours: Neighbours,
  ) {}

  /** The memories must be of one project. The number of queries does not depend on how many they are. */
  async pairsOf(memories: VersionRow[]): Promise<FoundPair[]> {
    const claims = new Map(memories.map(({ doc, text }) => [doc, claimOf(text)]));
    const claimed = memories.filter(({ doc, status }) => status === 'active' && claims.get(doc)!.words.length > 1);
    const candidates = await this.candidatesOf(claimed, claims);
    if (candidates.length === 0) return [];
    const rows = await findVersions(this.database, {
      where: { doc: Any(candidates.map(({ doc }) => doc)), replacedAt: IsNull(), status: 'active' },
    });
    const others = new Map(rows.map((row) => [row.doc, row]));
    const cosines = await cosinesBetween(
      this.database,
      this.spaces.serving.key,
      candidates.map(({ memory, doc }) => [memory.doc, doc]),
    );

    const found = candidates.flatMap(({ memory, doc }, index) => {
      const other = others.get(doc);
      if (!other || (isCommit(memory) && isCommit(other))) return [];
      const [older, newer] = isNewer(memory, other) ? [other, memory] : [memory, other];
      const cosine = [older, newer].every(({ text }) => this.spaces.serving.embedder.understands(text))
        ? cosines[index]
        : 0;
      const verdict = classifyPair(claims.get(older.doc)!, claims.get(newer.doc)!, cosine);
      if (!verdict || (verdict.kind === 'duplicate' && areTwoEvents(older, newer))) return [];
      return { memory, pair: { ...verdict, older, newer, olderId: older.id, newerId: newer.id } };
    });
    return claimed.flatMap((memory) => {
      const pairs = found.filter((entry) => entry.memory === memory).map(({ pair }) => pair);
      const otherValues = new Set(pairs.map(({ unannounced }) => unannounced?.join(' ')).filter(Boolean));
      return pairs.filter(({ unannounced }) => !(unannounced && otherValues.size >= SERIES));
    });
  }

  /**
   * Returns the neighbours that could form a pair, whichever is newer and however close their vectors. It adds their
   * claims to `claims`.
   */
  private async candidatesOf(memories: VersionRow[], claims: Map<number, Claim>): Promise<PairCandidate[]> {
    const neighbours = await this.neighbours.of(memories);
    const unread = [...new Set(neighbours.flat())].filter((doc) => !claims.has(doc));
    const texts = await this.database.query<{ doc: number; text: string }>(
      'SELECT doc, left(text, $2) AS text FROM memory.versions WHERE doc = ANY ($1)',
      [unread, MAX_CLAIM_LENGTH + 1],
    );
    for (const { doc, text } of texts) claims.set(doc, claimOf(text));
    const candidates: PairCandidate[] = [];
    for (const [index, memory] of memories.entries()) {
      const own = claims.get(memory.doc)!;
      for (const doc of neighbours[index]!) {
        const other = claims.get(doc);
        if (other && (classifyPair(own, other, 1) ?? classifyPair(other, own, 1))) candidates.push({ memory, doc });
      }
      // Embedded mode's queries never yield to the event loop, so without this no request would be served meanwhile.
      await setImmediate();
    }
    return candidates;
  }
}

/** Commit messages are history: a later one neither repeats nor corrects an earlier. */
export const isCommit = ({ externalId }: VersionRow): boolean => !!externalId?.startsWith('commit:');

/** The same words in another conversation, from another speaker or on another given date are a record of their own. */
export function areTwoEvents(a: VersionRow, b: VersionRow): boolean {
  const differ = (first: string | null, second: string | null): boolean =>
    first !== null && second !== null && first !== second;
  return (
    differ(a.thread, b.thread) ||
    differ(a.speaker, b.speaker) ||
    (a.occurredGiven && b.occurredGiven && a.occurredAt !== b.occurredAt)
  );
}
