import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { Database, onlyRow, type Sql } from '#platform/database/database';

export type JobKind = 'embed' | 'pair';

/** If the replica that took a job dies, another takes over after this long. Doing a job twice does no harm. */
const LEASE_SECONDS = 15;

/** The background work that a write leaves behind. It is queued in the write's own transaction, so none is lost. */
@Injectable()
export class Jobs {
  /** Tells this process's workers that there may be work. Other replicas find it when they next look. */
  readonly added = new Subject<void>();

  constructor(private readonly database: Database) {}

  /** Gives the docs of the next jobs, what people wait for before bulk loads. */
  async lease(kind: JobKind, limit: number, { onlyEmbedded = false } = {}): Promise<number[]> {
    const embedded = `AND NOT EXISTS (SELECT FROM memory.jobs WHERE doc = job.doc AND kind = 'embed')`;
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
      'SELECT count(DISTINCT doc) FROM memory.jobs WHERE project_id = $1 AND kind = ANY ($2)',
      [projectId, kinds],
    );
    return onlyRow(rows).count;
  }

  /** Whether vectors are still missing: a few, for a moment, or those of a bulk load. */
  async embeddingBacklog(projectIds: number[]): Promise<'none' | 'few' | 'bulk'> {
    const [job] = await this.database.prepared.query<{ bulk: boolean }>(
      `SELECT bulk FROM memory.jobs WHERE kind = 'embed' AND project_id = ANY ($1) ORDER BY bulk DESC LIMIT 1`,
      [projectIds],
    );
    return job ? (job.bulk ? 'bulk' : 'few') : 'none';
  }
}
