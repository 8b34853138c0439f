import { Injectable } from '@nestjs/common';
import type { Pair } from '#contracts';
import { Database } from '#platform/database/database';
import { Embedder } from '../embedding/embedder.ts';
import { KeywordIndex } from '../index/keyword-index.ts';
import { VectorIndex } from '../index/vector-index.ts';
import { selectVersions, type VersionRow } from '../memories/version-table.ts';
import { isNewer } from '../memories/version.ts';
import { termsOf } from '../text/analyse.ts';
import { claimOf } from './claim.ts';
import { classifyPair } from './classify.ts';

const NEIGHBOURS = 8;
/** With this many neighbours that differ from it in one number, a memory is one of a series and corrects none. */
const SERIES = 3;

export interface FoundPair extends Pair {
  older: VersionRow;
  newer: VersionRow;
}

/** Finds a memory's duplicates, updates and contradictions among its nearest neighbours, by keyword and by meaning. */
@Injectable()
export class PairFinder {
  constructor(
    private readonly database: Database,
    private readonly embedder: Embedder,
    private readonly keywords: KeywordIndex,
    private readonly vectors: VectorIndex,
  ) {}

  async pairsOf(memory: VersionRow): Promise<FoundPair[]> {
    const claim = claimOf(memory.text);
    if (memory.status !== 'active' || claim.words.length === 0) return [];
    const scope = { projectIds: [memory.projectId] };
    const vector = this.embedder.understands(memory.text) ? await this.vectors.openingOf(memory.doc) : undefined;
    const near = vector ? await this.vectors.nearest(vector, scope, NEIGHBOURS + 1) : [];
    const { hits } = await this.keywords.search(termsOf(memory.text), scope, NEIGHBOURS + 1);
    const docs = [...hits, ...near].map(({ doc }) => doc).filter((doc) => doc !== memory.doc);
    const neighbours = await selectVersions(
      this.database,
      'v.doc = ANY ($1) AND v.replaced_at IS NULL ORDER BY array_position($1, v.doc)',
      [docs],
    );

    const pairs = neighbours.flatMap((other) => {
      const [older, newer] = isNewer(memory, other) ? [other, memory] : [memory, other];
      const verdict = classifyPair(
        claimOf(older.text),
        claimOf(newer.text),
        near.find(({ doc }) => doc === other.doc)?.cosine,
      );
      if (!verdict || (verdict.kind === 'duplicate' && areTwoEvents(older, newer))) return [];
      return { ...verdict, older, newer, olderId: older.id, newerId: newer.id };
    });
    const isSeries = pairs.filter((pair) => pair.unannouncedValue).length >= SERIES;
    return pairs.filter((pair) => !(isSeries && pair.unannouncedValue));
  }
}

/** The same words in another conversation, from another speaker or on another given date are a record of their own. */
function areTwoEvents(a: VersionRow, b: VersionRow): boolean {
  const differ = (first: string | null, second: string | null): boolean =>
    first !== null && second !== null && first !== second;
  return (
    differ(a.thread, b.thread) ||
    differ(a.speaker, b.speaker) ||
    (a.occurredGiven && b.occurredGiven && a.occurredAt !== b.occurredAt)
  );
}
