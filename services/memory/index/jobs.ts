import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Subject } from 'rxjs';
import { Any } from 'typeorm';
import { Config } from '#platform/config';
import { Database, onlyRow, opaque, type Repositories, type Sql } from '#platform/database/database';
import { Metrics } from '#platform/metrics';
import { Retries, type FailedAttempt } from '#platform/queues/retries';
import { IndexJob, type JobKind } from './entities.ts';

export type LeasedJob = Pick<IndexJob, 'doc' | 'attempts'>;

export interface Backlog {
  /** The docs are listed only while there are few of them. */
  docs: number[] | 'many';
  isBulk: boolean;
}

const QUEUE = { name: 'indexing', entity: IndexJob };
const MAX_LISTED = 30;
/** If the replica that took a job dies, another takes over after this long. Doing a job twice does no harm. */
const LEASE_SECONDS = 15;

/**
 * A job that has failed is still retried, but nothing waits for it, or one bad text would hold up `status --wait` and a move to
 * another model. Before the table is analysed, Postgres would expect `= 0` to hold for hardly any row, and plan for that.
 */
const PENDING_JOBS = '(SELECT * FROM memory.jobs WHERE attempts < 1)';
const SERVING_SPACE = `(SELECT key FROM memory.spaces WHERE state = 'serving')`;

/** Queues the background work of writes. A job is added in the write's own transaction, so none is lost. */
@Injectable()
export class Jobs implements OnModuleInit {
  /** Tells this process's workers that there may be work. Other replicas find it when they next look. */
  readonly added = new Subject<void>();

  /** Without Qdrant, rows in `vector_changes` do not count as pending. */
  private readonly usesQdrant: boolean;

  constructor(
    private readonly database: Database,
    private readonly retries: Retries,
    { qdrant }: Config,
    metrics: Metrics,
  ) {
    this.usesQdrant = !!qdrant;
    retries.track(QUEUE);
    metrics.sample('memory_index_pending', 'What waits to be indexed', ['stage'], async () =>
      (await this.pendingByStage()).map(({ stage, count }) => ({ stage, value: count })),
    );
    metrics.sample('memory_index_lag_seconds', 'How long the oldest of it has waited', ['stage'], async () =>
      (await this.pendingByStage()).map(({ stage, lagSeconds }) => ({ stage, value: lagSeconds })),
    );
  }

  onModuleInit(): Promise<void> {
    return this.retries.unpark(QUEUE);
  }

  /** Leases the next jobs. Those of interactive writes come before those of bulk loads. */
  lease(kind: JobKind, limit: number, { onlyEmbedded = false } = {}): Promise<LeasedJob[]> {
    const embedded = `AND NOT EXISTS (SELECT FROM ${PENDING_JOBS} AS other WHERE doc = job.doc AND kind = 'embed')
      AND NOT EXISTS (SELECT FROM memory.vector_changes WHERE doc = job.doc AND ${this.usesQdrant ? `space = ${SERVING_SPACE}` : 'false'})`;
    return this.database.query(
      `UPDATE memory.jobs SET leased_until = now() + make_interval(secs => $3) WHERE kind = $1 AND doc = ANY (ARRAY(
         SELECT doc FROM memory.jobs job WHERE kind = $1 AND leased_until < now() ${onlyEmbedded ? embedded : ''}
         ORDER BY bulk, doc LIMIT $2 FOR UPDATE SKIP LOCKED))
       RETURNING doc, attempts`,
      [kind, limit, LEASE_SECONDS],
    );
  }

  /** Releases jobs without counting an attempt. */
  async release(kind: JobKind, docs: number[]): Promise<void> {
    await this.database.query(`UPDATE memory.jobs SET leased_until = '-infinity' WHERE kind = $1 AND doc = ANY ($2)`, [
      kind,
      docs,
    ]);
  }

  async finish(kind: JobKind, docs: number[], sql: Repositories = this.database): Promise<void> {
    await sql.repository(IndexJob).delete({ kind, doc: Any(docs) });
  }

  /** Counts a failed attempt, after which the job is retried or parked. */
  async fail(
    kind: JobKind,
    { doc, attempts }: LeasedJob,
    failure: Pick<FailedAttempt<IndexJob>, 'work' | 'projectId' | 'error'>,
  ): Promise<void> {
    await this.retries.recordFailure(QUEUE, { ...failure, where: { kind, doc }, attempts: attempts + 1 });
  }

  /** Queues a job of this kind for each of the docs that still has a job of another kind. */
  async queueAlso(sql: Sql, docs: number[], kind: JobKind): Promise<void> {
    await sql.query(
      'INSERT INTO memory.jobs (doc, kind, project_id, bulk) SELECT doc, $2, project_id, bulk FROM memory.jobs WHERE doc = ANY ($1) ON CONFLICT DO NOTHING',
      [docs, kind],
    );
  }

  /** Drops a project's waiting jobs of this kind if there are more than `max`. */
  async shedBacklog(kind: JobKind, max: number): Promise<void> {
    await this.database.query(
      `DELETE FROM memory.jobs WHERE kind = $1
       AND project_id IN (SELECT project_id FROM memory.jobs WHERE kind = $1 GROUP BY 1 HAVING count(*) > $2)`,
      [kind, max],
    );
  }

  async pending(projectId: number, kinds: JobKind[]): Promise<number> {
    const rows = await this.database.query<{ count: number }>(
      `SELECT count(*) FROM (SELECT doc FROM ${PENDING_JOBS} AS job WHERE project_id = $1 AND kind = ANY ($2)
         UNION SELECT doc FROM memory.vector_changes WHERE $3 AND project_id = $1 AND space = ${SERVING_SPACE}) AS waiting`,
      [projectId, kinds, this.usesQdrant && kinds.includes('embed')],
    );
    return onlyRow(rows).count;
  }

  /** Counts the pending work for one space across all projects. */
  async pendingIn(space: number, kind: JobKind): Promise<number> {
    const rows = await this.database.query<{ count: number }>(
      `SELECT count(*) FROM (SELECT doc FROM ${PENDING_JOBS} AS job WHERE kind = $1
         UNION SELECT doc FROM memory.vector_changes WHERE $3 AND space = $2) AS waiting`,
      [kind, space, this.usesQdrant],
    );
    return onlyRow(rows).count;
  }

  /** Returns the memories whose vectors are still missing. */
  async embeddingBacklog(projectIds: number[]): Promise<Backlog> {
    const projects = opaque('$1::integer[]');
    const jobs = await this.database.packed.query<{ doc: number; bulk: boolean }>(
      `(SELECT doc, bulk FROM ${PENDING_JOBS} AS job WHERE kind = 'embed' AND project_id = ANY (${projects}) ORDER BY bulk DESC LIMIT ${MAX_LISTED} + 1) UNION ALL
       (SELECT doc, bulk FROM memory.vector_changes WHERE project_id = ANY (${projects}) AND ${this.usesQdrant ? `space = ${SERVING_SPACE}` : 'false'}
        ORDER BY bulk DESC LIMIT ${MAX_LISTED} + 1)`,
      [projectIds],
    );
    return {
      docs: jobs.length > MAX_LISTED ? 'many' : [...new Set(jobs.map(({ doc }) => doc))],
      isBulk: jobs.some(({ bulk }) => bulk),
    };
  }

  private pendingByStage(): Promise<{ stage: string; count: number; lagSeconds: number }[]> {
    return this.database.query(
      `SELECT stage, count(queued_at), coalesce(date_part('epoch', now() - min(queued_at)), 0) AS "lagSeconds"
       FROM unnest(ARRAY['embed', 'refill', 'pair', 'qdrant']) AS stage LEFT JOIN (
         SELECT kind AS stage, queued_at FROM ${PENDING_JOBS} AS job
         UNION ALL SELECT 'qdrant', queued_at FROM memory.vector_changes WHERE $1 AND space = ${SERVING_SPACE}
       ) AS waiting USING (stage) GROUP BY stage`,
      [this.usesQdrant],
    );
  }
}
