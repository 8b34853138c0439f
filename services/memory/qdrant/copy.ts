import { Injectable } from '@nestjs/common';
import { merge } from 'rxjs';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database, onlyRow, type Transaction } from '#platform/database/database';
import { LOCKS } from '#platform/database/locks';
import { parseStored } from '#platform/database/stored-json';
import { VectorChange } from '../index/entities.ts';
import { Jobs } from '../index/jobs.ts';
import { StoredSpace } from '../spaces/space.entity.ts';
import { Spaces, type Space } from '../spaces/spaces.ts';
import { Passage } from './points.ts';
import { Qdrant } from './qdrant.ts';

const POLL_MS = 1000;
/** A collection that Qdrant has lost is noticed within this time, even if nothing is written. */
const CHECK_MS = 5000;
/** Batches are kept small, because Qdrant cuts off a request of 5,000 vectors. */
const BATCH = 500;

const milliseconds = (time: string): string => `floor(extract(epoch FROM ${time}) * 1000)`;

/**
 * Copies each passage that `vector_changes` names from Postgres to Qdrant. A lock admits one replica at a time, or a
 * slow one could write back what another has just erased.
 */
@Injectable()
export class QdrantCopy extends BackgroundService {
  protected readonly loop = new BackgroundLoop('QdrantCopy', POLL_MS, () => this.round());
  private readonly checkedAt = new Map<string, number>();

  constructor(
    private readonly database: Database,
    private readonly spaces: Spaces,
    private readonly jobs: Jobs,
    private readonly qdrant: Qdrant,
  ) {
    super();
  }

  override onApplicationBootstrap(): void {
    if (!this.qdrant.isUsed) return;
    merge(this.jobs.added, this.spaces.changed).subscribe(() => this.loop.wake());
    super.onApplicationBootstrap();
  }

  /** Writes every point again, over the old ones, so that searches go on meanwhile. */
  async rebuild(space: number): Promise<void> {
    if (!this.qdrant.isUsed) return;
    await this.database.transaction(async (sql) => {
      await sql.query('SELECT pg_advisory_xact_lock($1)', [LOCKS.qdrantCopy]);
      await sql.repository(VectorChange).delete({ space, bulk: true });
      await sql.query(
        'INSERT INTO memory.vector_changes (space, doc, chunk, project_id, bulk) SELECT space, doc, chunk, project_id, true FROM memory.vectors WHERE space = $1',
        [space],
      );
      await sql.repository(StoredSpace).increment({ key: space }, 'build', 1);
    });
  }

  private async round(): Promise<boolean> {
    let hasMore = false;
    for (const space of this.spaces.inUse()) {
      if (!space.collection || !(await this.isThere(space, space.collection))) continue;
      const { key, collection } = space;
      hasMore = (await this.database.transaction((sql) => this.copyBatch(sql, key, collection))) || hasMore;
    }
    return hasMore;
  }

  private async isThere({ key, embedder: { dimensions } }: Space, collection: string): Promise<boolean> {
    const checkedAt = this.checkedAt.get(collection);
    if (checkedAt && Date.now() - checkedAt < CHECK_MS) return true;
    const exists = await this.qdrant.has(collection);
    if (!dimensions) return exists;
    // The rebuild is queued before the collection is created, or a crash in between would leave an empty collection
    // that looks complete.
    if (!exists) await this.rebuild(key);
    if (!exists || !checkedAt) await this.qdrant.create(collection, dimensions);
    this.checkedAt.set(collection, Date.now());
    return true;
  }

  private async copyBatch(sql: Transaction, space: number, collection: string): Promise<boolean> {
    const { isOurs } = onlyRow(
      await sql.query<{ isOurs: boolean }>('SELECT pg_try_advisory_xact_lock($1) AS "isOurs"', [LOCKS.qdrantCopy]),
    );
    if (!isOurs) return false;
    const rows = await sql.query<{ doc: number; chunk: number; isErased: boolean; passage: unknown }>(
      `WITH taken AS (
         DELETE FROM memory.vector_changes WHERE key = ANY (ARRAY(SELECT key FROM memory.vector_changes WHERE space = $1 ORDER BY bulk, key LIMIT ${BATCH}))
         RETURNING space, doc, chunk)
       SELECT doc, chunk, embedding IS NULL AS "isErased", json_build_object(
         'doc', doc, 'chunk', chunk, 'projectId', v.project_id, 'vector', embedding::real[], 'tags', tags, 'type', type,
         'occurredAt', ${milliseconds('occurred_at')}, 'replacedAt', ${milliseconds('replaced_at')},
         'knownAt', ${milliseconds('memory.known_since(version, created_at, updated_at)')},
         'build', (SELECT build FROM memory.spaces WHERE key = $1)) AS passage
       FROM (SELECT DISTINCT * FROM taken) AS changed LEFT JOIN memory.vectors USING (space, doc, chunk) LEFT JOIN memory.versions v USING (doc)`,
      [space],
    );
    const erased = rows.filter(({ isErased }) => isErased);
    const stored = rows
      .filter(({ isErased }) => !isErased)
      .map(({ passage }) => parseStored(Passage, passage, 'passage'));
    if (rows.length > 0) await this.qdrant.write(collection, stored, erased);
    const [rebuilt] = await sql.query<{ build: number }>(
      `SELECT build FROM memory.spaces
       WHERE key = $1 AND finished_build < build AND NOT EXISTS (SELECT FROM memory.vector_changes WHERE space = $1 AND bulk)`,
      [space],
    );
    if (rebuilt) {
      await this.qdrant.eraseBuildsBefore(collection, rebuilt.build);
      await sql.repository(StoredSpace).update({ key: space }, { finishedBuild: rebuilt.build });
    }
    return rows.length > 0;
  }
}
