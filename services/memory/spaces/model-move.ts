import { Injectable, Logger } from '@nestjs/common';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database } from '#platform/database/database';
import { VectorChange } from '../index/entities.ts';
import { Jobs } from '../index/jobs.ts';
import { Qdrant } from '../qdrant/qdrant.ts';
import { serveFrom, spacesInUse } from './space-table.ts';
import { StoredSpace } from './space.entity.ts';
import { Spaces } from './spaces.ts';

const POLL_MS = 2000;
/** After this time, every replica has stopped searching a retired space. */
const GRACE_SECONDS = 30;
const ERASED_AT_ONCE = 2000;

/**
 * Completes a move to another model. It switches to the new one once that has embedded every memory, and then erases
 * the old vectors.
 */
@Injectable()
export class ModelMove extends BackgroundService {
  protected readonly loop = new BackgroundLoop('ModelMove', POLL_MS, async () => {
    await this.spaces.refresh();
    await this.switchModelIfReady();
    return this.eraseRetired();
  });

  constructor(
    private readonly database: Database,
    private readonly spaces: Spaces,
    private readonly jobs: Jobs,
    private readonly qdrant: Qdrant,
  ) {
    super();
  }

  override onApplicationBootstrap(): void {
    if (this.spaces.isOff) return;
    this.spaces.changed.subscribe(() => this.loop.wake());
    super.onApplicationBootstrap();
  }

  private async switchModelIfReady(): Promise<void> {
    const { serving, filling } = this.spaces;
    if (filling?.embedder.status().state !== 'ready') return;
    // If the old model cannot run, the switch comes at once, since some vectors are better than none.
    if (!serving.embedder.isGone && (await this.jobs.pendingIn(filling.key, 'refill')) > 0) return;
    await this.spaces.change(async (sql) => {
      if (!(await spacesInUse(sql)).some(({ key, state }) => key === filling.key && state === 'filling')) return;
      await serveFrom(sql, filling.key);
      Logger.log(`Searches have switched to the embedding model ${filling.embedder.status().name}`, 'ModelMove');
    });
  }

  private async eraseRetired(): Promise<boolean> {
    const [due] = await this.database.query<{ key: number; collection: string | null }>(
      `SELECT key, collection FROM memory.spaces WHERE state = 'retired' AND retired_at < now() - make_interval(secs => $1) LIMIT 1`,
      [GRACE_SECONDS],
    );
    if (!due) return false;
    if (due.collection && this.qdrant.isUsed) await this.qdrant.drop(due.collection);
    await this.database.transaction(async (sql) => {
      const spaces = sql.repository(StoredSpace);
      // An admin may have gone back to this model meanwhile.
      const { affected } = await spaces.update({ key: due.key, state: 'retired' }, { collection: null });
      if (!affected) return;
      const erased = await sql.query(
        `DELETE FROM memory.vectors WHERE space = $1 AND doc = ANY (ARRAY(
           SELECT doc FROM memory.projects, LATERAL (SELECT doc FROM memory.vectors WHERE project_id = id AND space = $1 ORDER BY key LIMIT $2) AS first LIMIT $2))
         RETURNING 1`,
        [due.key, ERASED_AT_ONCE],
      );
      if (erased.length > 0) return;
      await sql.repository(VectorChange).delete({ space: due.key });
      await spaces.update({ key: due.key }, { state: 'erased' });
    });
    return true;
  }
}
