import { setImmediate } from 'node:timers/promises';
import type { Database } from '#platform/database/database';
import { readVersions } from '../candidate-queries.ts';
import { Documents } from './documents.ts';
import { PAGE, readVectors, type FeedVersion, type Head } from './feed.ts';
import { Passages } from './passages.ts';

/** Holds this process's copy of one project's indexes, and keeps it up to date from the project's feed. */
export class ResidentProject {
  readonly documents = new Documents();
  readonly passages = new Passages(this.documents);
  private lastVectorKey = 0;
  /** These count the versions that should have vectors, and those that have them. */
  private readonly counts = { indexed: 0, embedded: 0 };

  /** Without a `space`, the project holds no vectors. */
  constructor(
    readonly projectId: number,
    readonly epoch: string,
    readonly space: number | undefined,
  ) {}

  get bytes(): number {
    return this.documents.bytes + this.passages.bytes;
  }

  get isAllEmbedded(): boolean {
    return this.counts.embedded >= this.counts.indexed;
  }

  hasReached({ lastDoc, lastVectorKey }: Head): boolean {
    return this.documents.lastDoc >= lastDoc && (this.space === undefined || this.lastVectorKey >= lastVectorKey);
  }

  /**
   * Reads at least up to `head`, unless `shouldContinue` stops it between two pages. Only one call may be under way.
   */
  async catchUp(database: Database, head: Head, shouldContinue: () => boolean): Promise<void> {
    // Reading continues until a short page, since a full one may hold a replaced version without its successor.
    for (let hasMore = this.documents.lastDoc < head.lastDoc; hasMore && shouldContinue();) {
      const versions = await readVersions(database.packed, this.projectId, this.documents.lastDoc);
      for (const version of versions) this.addVersion(version);
      hasMore = versions.length === PAGE;
      if (hasMore) await setImmediate();
    }
    while (this.space !== undefined && this.lastVectorKey < head.lastVectorKey && shouldContinue()) {
      const vectors = await readVectors(database.prepared, this.projectId, this.space, this.lastVectorKey);
      for (const { key, doc, chunk, vector } of vectors) {
        // This vector's version has not been read yet, so a later call reads both.
        if (doc > this.documents.lastDoc) return;
        this.addVector(doc, chunk, vector);
        this.lastVectorKey = key;
      }
      if (vectors.length < PAGE) return;
      await setImmediate();
    }
  }

  private addVersion(version: FeedVersion): void {
    this.documents.add(version);
    if (version.active || version.retired) this.counts.indexed++;
    const { oldDoc, oldUntil, oldTerms } = version;
    const row = oldDoc === null ? undefined : this.documents.rowOf(oldDoc);
    if (row === undefined) return;
    this.documents.retire(row, oldUntil!, oldTerms!);
    this.passages.retire(row);
  }

  private addVector(doc: number, chunk: number, vector: Float32Array): void {
    const row = this.documents.rowOf(doc);
    if (row === undefined) return;
    if (!this.passages.has(row)) this.counts.embedded++;
    this.passages.add(row, chunk, vector);
  }
}
