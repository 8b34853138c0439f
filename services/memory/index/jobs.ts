import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { Config } from '#platform/config';
import { Database, onlyRow, opaque, type Sql } from '#platform/database/database';
import { Metrics } from '#platform/metrics';

/** `refill` embeds with the model that is being moved to. */
export type JobKind = 'embed' | 'refill' | 'pair';

export interface Backlog {
  /** They are listed while they are few. */
  docs: number[] | 'many';
  isBulk: boolean;
}

const FEW = 30;
/** If the replica that took a job dies, another takes over after this long. Doing a job twice does no harm. */
const LEASE_SECONDS = 15;

/** The background work that a write leaves behind. It is queued in the write's own transaction, so none is lost. */
@Injectable()
export class Jobs {
  /** Tells this process's workers that there may be work. Other replicas find it when they next look. */
  readonly added = new Subject<void>();

  /** A condition on `vector_changes`. Without Qdrant, what waits there holds nothing up. */
  private readonly isUnsent: (space?: string) => string;

  constructor(
    private readonly database: Database,
    { qdrant }: Config,
    metrics: Metrics,
  ) {
    this.isUnsent = (space = `(SELECT key FROM memory.spaces WHERE state = 'serving')`) =>
      qdrant ? `space = ${space}` : 'false';
    const byStage = (value: string): string =>
      `SELECT stage, ${value} AS value FROM unnest(ARRAY['embed', 'refill', 'pair', 'qdrant']) AS stage LEFT JOIN (
         SELECT kind AS stage, queued_at FROM memory.jobs UNION ALL SELECT 'qdrant', queued_at FROM memory.vector_changes WHERE ${this.isUnsent()}
       ) AS waiting USING (stage) GROUP BY stage`;
    metrics.sample('memory_index_pending', 'What waits to be indexed', ['stage'], () =>
      database.query(byStage('count(queued_at)')),
    );
    metrics.sample('memory_index_lag_seconds', 'How long the oldest of it has waited', ['stage'], () =>
      database.query(byStage(`coalesce(date_part('epoch', now() - min(queued_at)), 0)`)),
    );
  }

  /** Gives the docs of the next jobs, what people wait for before bulk loads. */
  async lease(kind: JobKind, limit: number, { onlyEmbedded = false } = {}): Promise<number[]> {
    const embedded = `AND NOT EXISTS (SELECT FROM memory.jobs WHERE doc = job.doc AND kind = 'embed')
      AND NOT EXISTS (SELECT FROM memory.vector_changes WHERE doc = job.doc AND ${this.isUnsent()})`;
    const rows = await this.database.query<{ doc: number }>(
      `UPDATE memory.jobs SET leased_until = now() + make_interval(secs => $3) WHERE kind = $1 AND doc = ANY (ARRAY(
         SELECT doc FROM memory.jobs job WHERE kind = $1 AND leased_until < now() ${onlyEmbedded ? embedded : ''}
         ORDER BY bulk, doc LIMIT $2 FOR UPDATE SKIP LOCKED))
       RETURNING doc`,
      [kind, limit, LEASE_SECONDS],
    );
    return rows.map(({ doc }) => doc).sort((a, b) => a - b);
  }

  async release(kind: JobKind, docs: number[]): Promise<void> {
    await this.database.query(`UPDATE memory.jobs SET leased_until = '-infinity' WHERE kind = $1 AND doc = ANY ($2)`, [
      kind,
      docs,
    ]);
  }

  async finish(kind: JobKind, docs: number[], sql: Sql = this.database): Promise<void> {
    await sql.query('DELETE FROM memory.jobs WHERE kind = $1 AND doc = ANY ($2)', [kind, docs]);
  }

  /** Queues a job of this kind for each of the docs that has one of another. */
  async passOn(sql: Sql, docs: number[], kind: JobKind): Promise<void> {
    await sql.query(
      'INSERT INTO memory.jobs (doc, kind, project_id, bulk) SELECT doc, $2, project_id, bulk FROM memory.jobs WHERE doc = ANY ($1) ON CONFLICT DO NOTHING',
      [docs, kind],
    );
  }

  /** Drops a project's waiting jobs of this kind if there are more than `most`. */
  async shedBacklog(kind: JobKind, most: number): Promise<void> {
    await this.database.query(
      `DELETE FROM memory.jobs WHERE kind = $1
       AND project_id IN (SELECT project_id FROM memory.jobs WHERE kind = $1 GROUP BY 1 HAVING count(*) > $2)`,
      [kind, most],
    );
  }

  async pending(projectId: number, kinds: JobKind[]): Promise<number> {
    const rows = await this.database.query<{ count: number }>(
      `SELECT count(*) FROM (SELECT doc FROM memory.jobs WHERE project_id = $1 AND kind = ANY ($2)
         UNION SELECT doc FROM memory.vector_changes WHERE project_id = $1 AND 'embed' = ANY ($2) AND ${this.isUnsent()}) AS waiting`,
      [projectId, kinds],
    );
    return onlyRow(rows).count;
  }

  /** Of all projects. */
  async pendingIn(space: number, kind: JobKind): Promise<number> {
    const rows = await this.database.query<{ count: number }>(
      `SELECT count(*) FROM (SELECT doc FROM memory.jobs WHERE kind = $1 UNION SELECT doc FROM memory.vector_changes WHERE ${this.isUnsent(String(space))}) AS waiting`,
      [kind],
    );
    return onlyRow(rows).count;
  }

  /** The memories whose vectors are still missing. */
  async embeddingBacklog(projectIds: number[]): Promise<Backlog> {
    const projects = opaque('$1::integer[]');
    const jobs = await this.database.packed.query<{ doc: number; bulk: boolean }>(
      `(SELECT doc, bulk FROM memory.jobs WHERE kind = 'embed' AND project_id = ANY (${projects}) ORDER BY bulk DESC LIMIT ${FEW + 1}) UNION ALL
       (SELECT doc, bulk FROM memory.vector_changes WHERE project_id = ANY (${projects}) AND ${this.isUnsent()} ORDER BY bulk DESC LIMIT ${FEW + 1})`,
      [projectIds],
    );
    return {
      docs: jobs.length > FEW ? 'many' : [...new Set(jobs.map(({ doc }) => doc))],
      isBulk: jobs.some(({ bulk }) => bulk),
    };
  }
}
