import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { merge } from 'rxjs';
import { messageOf } from '#contracts';
import { BackgroundLoop } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { ModelAwayError, RefusedTextError } from '../embedding/embedder.ts';
import { ownSummary, type StoredVersion } from '../memories/version.ts';
import { spacesInUse } from '../spaces/space-table.ts';
import { Spaces, type Space } from '../spaces/spaces.ts';
import { passagesOf } from '../text/passages.ts';
import { Jobs } from './jobs.ts';
import { replaceVectors, type Embedded } from './vector-table.ts';

const POLL_MS = 2000;
const LAST_BATCH_MS = 1000;
const EXTRA_POLL_MS = 3_600_000;
const BATCH = { memories: 32, passages: 128 };
/** While searches come, a batch is stored in slices, so that none of them waits long for embedded mode's one connection. */
const BESIDE_SEARCHES = { memories: 8, pauseMs: 30 };
/** The model has proved to work between each two of these, so by then the text is the cause. */
const MOST_BREAKDOWNS = 3;

type Kind = 'embed' | 'refill';
type Embeddable = Pick<StoredVersion, 'doc' | 'projectId' | 'id' | 'text' | 'summary' | 'speaker'>;
type Document = Embeddable & { passages: string[] };

/** Embeds in the background what writes have queued. */
@Injectable()
export class Indexer implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly loop = new BackgroundLoop('Indexer', POLL_MS, () => this.round());
  /** They join in once there is a backlog. */
  private readonly extraLoops: BackgroundLoop[];
  /** How often the model broke down while it had a doc. Such a doc is embedded alone, with nothing else under way. */
  private readonly breakdowns: Record<Kind, Map<number, number>> = { embed: new Map(), refill: new Map() };

  constructor(
    private readonly database: Database,
    private readonly jobs: Jobs,
    private readonly spaces: Spaces,
    private readonly failures: Failures,
    { settings }: Config,
  ) {
    this.extraLoops = Array.from(
      { length: settings.MEMORY_EMBEDDING_WORKERS },
      () => new BackgroundLoop('Indexer', EXTRA_POLL_MS, async () => this.hasRoomForMore() && this.round()),
    );
  }

  onApplicationBootstrap(): void {
    merge(this.jobs.added, this.spaces.changed).subscribe(() => this.loop.wake());
    for (const loop of [this.loop, ...this.extraLoops]) loop.start();
  }

  async onModuleDestroy(): Promise<void> {
    const stopped = Promise.all([this.loop, ...this.extraLoops].map((loop) => loop.stop()));
    // On a busy machine a worker of low priority may take long over its batch, and another process will take that up.
    await Promise.race([stopped, sleep(LAST_BATCH_MS, undefined, { ref: false })]);
  }

  /** One worker leaves a core to searches, and a text that the model may have died on is embedded alone. */
  private hasRoomForMore(): boolean {
    return (
      !this.spaces.serving.embedder.isBeingSearched && Object.values(this.breakdowns).every(({ size }) => size === 0)
    );
  }

  private async round(): Promise<boolean> {
    const { serving, filling } = this.spaces;
    return (await this.embedBatch('embed', serving)) || (!!filling && this.embedBatch('refill', filling));
  }

  private async embedBatch(kind: Kind, space: Space): Promise<boolean> {
    if (space.embedder.status().state !== 'ready') return false;
    const docs = await this.jobs.lease(kind, BATCH.memories);
    if (docs.length === 0) {
      this.breakdowns[kind].clear();
      return false;
    }
    const versions = await this.database.query<Embeddable>(
      'SELECT doc, project_id AS "projectId", id, text, summary, speaker FROM memory.versions WHERE doc = ANY ($1) ORDER BY doc',
      [docs],
    );
    const suspect = versions.find(({ doc }) => this.breakdowns[kind].has(doc));
    const batch = firstBatchOf(suspect ? [suspect] : versions);
    const others = docs.filter((doc) => !batch.some((document) => document.doc === doc));
    if (batch.length === 0) await this.jobs.finish(kind, docs);
    else if (others.length > 0) await this.jobs.release(kind, others);
    if (docs.length === BATCH.memories || others.length > 0)
      for (const loop of this.extraLoops.slice(0, space.embedder.concurrency - 1)) loop.wake();
    try {
      await this.embed(kind, space, batch);
    } catch (error) {
      await this.jobs.release(kind, docs);
      throw error;
    }
    this.jobs.added.next();
    return true;
  }

  private async embed(kind: Kind, space: Space, batch: Document[]): Promise<void> {
    const [first] = batch;
    if (!first) return;
    let vectors: Float32Array[];
    try {
      vectors = await space.embedder.embed(
        batch.flatMap((document) => document.passages),
        'document',
        space.choice.documentPrefix,
      );
    } catch (error) {
      if (error instanceof ModelAwayError) throw error;
      if (!(error instanceof RefusedTextError)) {
        const counts = this.breakdowns[kind];
        for (const { doc } of batch) counts.set(doc, (counts.get(doc) ?? 0) + 1);
        if (batch.length > 1 || counts.get(first.doc)! < MOST_BREAKDOWNS) throw error;
      }
      if (batch.length === 1) return this.giveUp(kind, first, error);
      for (const document of batch) await this.embed(kind, space, [document]);
      return;
    }
    for (const { doc } of batch) this.breakdowns[kind].delete(doc);
    const embedded = batch.map(({ doc, passages }) => ({ doc, vectors: vectors.splice(0, passages.length) }));
    while (embedded.length > 0) {
      const slice = this.spaces.serving.embedder.isBeingSearched ? BESIDE_SEARCHES.memories : embedded.length;
      await this.store(kind, space, first.projectId, embedded.splice(0, slice));
      if (embedded.length > 0) await sleep(BESIDE_SEARCHES.pauseMs);
    }
  }

  private async store(kind: Kind, space: Space, projectId: number, embedded: Embedded[]): Promise<void> {
    const docs = embedded.map(({ doc }) => doc);
    await this.database.transaction(async (sql) => {
      // In this order, so that the project's writes do not wait while a move begins.
      const inUse = await spacesInUse(sql, 'FOR SHARE');
      await sql.query('SELECT 1 FROM memory.projects WHERE id = $1 FOR NO KEY UPDATE', [projectId]);
      if (inUse.find(({ key }) => key === space.key)?.state !== (kind === 'embed' ? 'serving' : 'filling'))
        throw new Error('The embedding model changed during this batch, which will be retried.');
      await replaceVectors(sql, space.key, embedded);
      if (kind === 'embed' && inUse.length > 1) await this.jobs.passOn(sql, docs, 'refill');
      await this.jobs.finish(kind, docs, sql);
    });
  }

  /** One text that the model fails on must not hold up the rest. The next start tries it again. */
  private async giveUp(kind: Kind, { doc, id, projectId }: Document, error: unknown): Promise<void> {
    this.breakdowns[kind].delete(doc);
    this.failures.report({
      kind: 'embedding.failed',
      message: `${id} is found by keyword only: ${messageOf(error)}`,
      projectId,
    });
    await this.jobs.finish(kind, [doc]);
  }
}

/** Memories of one project, and few enough passages to be done well within the lease. */
function firstBatchOf(versions: Embeddable[]): Document[] {
  const batch: Document[] = [];
  let passages = 0;
  for (const version of versions.filter(({ projectId }) => projectId === versions[0]?.projectId)) {
    if (passages >= BATCH.passages) break;
    // A passage out of its context is better understood with who said it, and under which heading.
    const lead = [version.speaker, ownSummary(version)].flatMap((label) => (label ? `${label}: ` : [])).join('');
    batch.push({ ...version, passages: passagesOf(version.text).map((passage) => lead + passage) });
    passages += batch.at(-1)!.passages.length;
  }
  return batch;
}
