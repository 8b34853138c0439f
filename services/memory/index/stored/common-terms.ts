import { Injectable } from '@nestjs/common';
import { Database, onlyRow } from '#platform/database/database';

const MAX_TERMS = 50_000;
/** A term is counted again once its projects have grown or shrunk by this share. */
const DRIFT = 0.05;

/**
 * Caches how many memories hold each common term. Counting reads all its postings, and an IDF needs no exact figure.
 */
@Injectable()
export class CommonTerms {
  private readonly counted = new Map<string, { size: number; holders: Promise<number> }>();

  constructor(private readonly database: Database) {}

  holdersOf(term: string, projectIds: number[], size: number): Promise<number> {
    const key = `${projectIds.join()} ${term}`;
    const known = this.counted.get(key);
    if (known && Math.abs(size - known.size) <= DRIFT * size) return known.holders;
    if (this.counted.size >= MAX_TERMS) this.counted.clear();
    const holders = this.database.prepared
      .query<{ count: number }>(
        'SELECT count(*) FROM memory.postings WHERE project_id = ANY ($1) AND term = $2 AND live',
        [projectIds, term],
      )
      .then((rows) => onlyRow(rows).count);
    holders.catch(() => this.counted.delete(key));
    this.counted.set(key, { size, holders });
    return holders;
  }
}
