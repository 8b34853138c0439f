import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { merge } from 'rxjs';
import { Any } from 'typeorm';
import { isOutage, messageOf } from '#contracts';
import { BackgroundLoop } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { ModelAwayError, RefusedTextError } from '../embedding/embedder.ts';
import { VersionRecord } from '../memories/entities.ts';
import { ownSummary, type StoredVersion } from '../memories/version.ts';
import { lockProject } from '../projects/project-table.ts';
import { holdSpacesInUse } from '../spaces/space-table.ts';
import { Spaces, type Space } from '../spaces/spaces.ts';
import { passagesOf } from '../text/passages.ts';
import { Jobs, type LeasedJob } from './jobs.ts';
import { replaceVectors, type Embedded } from './vector-table.ts';

const POLL_MS = 2000;
const SHUTDOWN_WAIT_MS = 1000;
const EXTRA_POLL_MS = 3_600_000;
const BATCH = { memories: 32, passages: 128 };
/**
 * While searches are running, a batch is stored in slices, so that no search waits long for embedded mode's one
 * connection.
 */
const DURING_SEARCHES = { memories: 8, pauseMs: 30 };

type Kind = 'embed' | 'refill';
type Embeddable = Pick<StoredVersion, 'doc' | 'projectId' | 'id' | 'text' | 'summary' | 'speaker'> & LeasedJob;
type Document = Embeddable & { passages: string[] };

/** Embeds the versions that writes have queued, in the background. */
@Injectable()
export class Indexer implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly loop = new BackgroundLoop('Indexer', POLL_MS, () => this.round());
  /** These loops run only while there is a backlog. */
  private readonly extraLoops: BackgroundLoop[];
  /**
   * These are the docs of batches that failed as a whole. Each is embedded alone, with nothing else under way, to find
   * the cause.
   */
  private readonly suspects: Record<Kind, Set<number>> = { embed: new Set(), refill: new Set() };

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
    // Shutdown does not wait long for a slow batch, since another process takes it over when its lease ends.
    await Promise.race([stopped, sleep(SHUTDOWN_WAIT_MS, undefined, { ref: false })]);
  }

  /**
   * Extra loops pause during searches, to leave them a core, and while a text that may have crashed the model is tried
   * alone.
   */
  private hasRoomForMore(): boolean {
    return (
      !this.spaces.serving.embedder.isBeingSearched && Object.values(this.suspects).every(({ size }) => size === 0)
    );
  }

  private async round(): Promise<boolean> {
    const { serving, filling } = this.spaces;
    return (await this.embedBatch('embed', serving)) || (!!filling && this.embedBatch('refill', filling));
  }

  private async embedBatch(kind: Kind, space: Space): Promise<boolean> {
    if (space.embedder.status().state !== 'ready') return false;
    const leased = await this.jobs.lease(kind, BATCH.memories);
    const suspects = this.suspects[kind];
    if (leased.length === 0) {
      suspects.clear();
      return false;
    }
    const docs = leased.map(({ doc }) => doc);
    const versions = await this.versionsOf(leased);
    const suspect = versions.find(({ doc, attempts }) => attempts > 0 || suspects.has(doc));
    if (suspect) suspects.add(suspect.doc);
    const batch = firstBatchOf(suspect ? [suspect] : versions);
    const others = docs.filter((doc) => !batch.some((document) => document.doc === doc));
    if (batch.length === 0) await this.jobs.finish(kind, docs);
    else if (others.length > 0) await this.jobs.release(kind, others);
    if (docs.length === BATCH.memories || others.length > 0)
      for (const loop of this.extraLoops.slice(0, space.embedder.concurrency - 1)) loop.wake();
    await this.embedOrRelease(kind, space, batch);
    this.jobs.added.next();
    return true;
  }

  private async versionsOf(leased: LeasedJob[]): Promise<Embeddable[]> {
    const attempts = new Map(leased.map((job) => [job.doc, job.attempts]));
    const versions = await this.database.repository(VersionRecord).find({
      select: { doc: true, projectId: true, id: true, text: true, summary: true, speaker: true },
      where: { doc: Any([...attempts.keys()]) },
      order: { doc: 'ASC' },
    });
    return versions.map((version) => ({ ...version, attempts: attempts.get(version.doc)! }));
  }

  /**
   * A failure counts as an attempt only if the text is known to be its cause: the model refused that text, or failed on
   * it alone after proving to work again. After any other failure the jobs are released, and this throws.
   */
  private async embedOrRelease(kind: Kind, space: Space, batch: Document[]): Promise<void> {
    const suspects = this.suspects[kind];
    // A refused batch is split into single memories, which are appended to this list.
    const parts = batch.length > 0 ? [batch] : [];
    for (const [index, part] of parts.entries()) {
      try {
        await this.embed(kind, space, part);
      } catch (error) {
        const isRefused = error instanceof RefusedTextError;
        const isAway = error instanceof ModelAwayError || isOutage(error);
        const only = part.length === 1 ? part[0] : undefined;
        if (only && (isRefused || (!isAway && suspects.has(only.doc)))) await this.fail(kind, only, error);
        else if (isRefused) parts.push(...part.map((document) => [document]));
        else {
          if (!isAway) for (const { doc } of part) suspects.add(doc);
          await this.jobs.release(
            kind,
            parts.slice(index).flatMap((rest) => rest.map(({ doc }) => doc)),
          );
          throw error;
        }
      }
      for (const { doc } of part) suspects.delete(doc);
    }
  }

  private async embed(kind: Kind, space: Space, batch: Document[]): Promise<void> {
    const passages = batch.flatMap((document) => document.passages);
    const vectors = await space.embedder.embed(passages, 'document', space.choice.documentPrefix);
    const embedded = batch.map(({ doc, passages }) => ({ doc, vectors: vectors.splice(0, passages.length) }));
    while (embedded.length > 0) {
      const slice = this.spaces.serving.embedder.isBeingSearched ? DURING_SEARCHES.memories : embedded.length;
      await this.store(kind, space, batch[0]!.projectId, embedded.splice(0, slice));
      if (embedded.length > 0) await sleep(DURING_SEARCHES.pauseMs);
    }
  }

  private async store(kind: Kind, space: Space, projectId: number, embedded: Embedded[]): Promise<void> {
    const docs = embedded.map(({ doc }) => doc);
    await this.database.transaction(async (sql) => {
      // The spaces are locked before the project, so that the project's writes do not wait while a model move begins.
      const inUse = await holdSpacesInUse(sql);
      await lockProject(sql, projectId);
      if (inUse.find(({ key }) => key === space.key)?.state !== (kind === 'embed' ? 'serving' : 'filling'))
        throw new ModelAwayError('The embedding model changed during this batch, which will be retried.');
      await replaceVectors(sql, space.key, embedded);
      if (kind === 'embed' && inUse.length > 1) await this.jobs.queueAlso(sql, docs, 'refill');
      await this.jobs.finish(kind, docs, sql);
    });
  }

  /** The memory is found by keyword meanwhile. Only its first failure is reported, so that retries do not fill the error log. */
  private async fail(kind: Kind, document: Document, error: unknown): Promise<void> {
    const { id, projectId, attempts } = document;
    const message = `${id} is found by keyword only, because embedding it failed (${messageOf(error)}). It will be tried again.`;
    if (attempts === 0) this.failures.report({ kind: 'embedding.failed', message, projectId });
    await this.jobs.fail(kind, document, { work: `Embedding ${id}`, projectId, error });
  }
}

/** Takes memories of one project, with few enough passages to be embedded well within the lease. */
function firstBatchOf(versions: Embeddable[]): Document[] {
  const batch: Document[] = [];
  let passages = 0;
  for (const version of versions.filter(({ projectId }) => projectId === versions[0]?.projectId)) {
    if (passages >= BATCH.passages) break;
    // Each passage is prefixed with its speaker and heading, since it is embedded without its context.
    const lead = [version.speaker, ownSummary(version)].flatMap((label) => (label ? `${label}: ` : [])).join('');
    batch.push({ ...version, passages: passagesOf(version.text).map((passage) => lead + passage) });
    passages += batch.at(-1)!.passages.length;
  }
  return batch;
}
