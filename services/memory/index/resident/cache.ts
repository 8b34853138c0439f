import { Injectable, Logger, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf } from '#contracts';
import { Batcher } from '#platform/batcher';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Metrics } from '#platform/metrics';
import { Serial } from '#platform/serial';
import { Qdrant } from '../../qdrant/qdrant.ts';
import { Spaces } from '../../spaces/spaces.ts';
import { readHeads, type Head } from './feed.ts';
import { ResidentProject } from './resident-project.ts';

/** A search waits this long for a project to load. After that, searches go to Postgres until it has loaded. */
const LOAD_WAIT_MS = 300;
/** A project that was searched this recently is not evicted, or two large ones would keep evicting each other. */
const IN_USE_MS = 60_000;
const REFUSED_MS = 600_000;
/** The number is limited because each project reserves 10 GB of address space for its WebAssembly memory. */
const MAX_PROJECTS = 2000;
/** At start-up, the projects of the latest entries in the activity log are preloaded. */
const RECENT = { entries: 500, projects: 10 };

interface Entry {
  project: ResidentProject;
  bytes: number;
  usedAt: number;
  reads: Serial;
  /** This is true while a load that outlasted a search's wait is still running. */
  isLoading: boolean;
}

/** Keeps the projects that this process searches in its memory, within `MEMORY_INDEX_MB`. */
@Injectable()
export class ResidentCache implements OnApplicationBootstrap, OnModuleDestroy {
  /** The least recently used entry comes first. */
  private readonly entries = new Map<number, Entry>();
  /** This holds the time at which each project that did not fit may be loaded again. */
  private readonly refused = new Map<number, number>();
  private readonly heads = new Batcher((projectIds: number[]) => this.entriesAtHeads(projectIds));
  private maxBytes: number;
  private preloading?: Promise<void>;
  private bytes = 0;

  constructor(
    private readonly database: Database,
    private readonly qdrant: Qdrant,
    private readonly spaces: Spaces,
    { settings }: Config,
    metrics: Metrics,
  ) {
    this.maxBytes = settings.MEMORY_INDEX_MB * 2 ** 20;
    metrics.gauge('memory_index_resident_bytes', "The search indexes in this process's memory", () => this.bytes);
    metrics.gauge(
      'memory_index_loading_projects',
      'Projects that are searched in Postgres until their indexes have been read in',
      () => [...this.entries.values()].filter(({ isLoading }) => isLoading).length,
    );
  }

  /** Preloads recently used projects, so that the first prompt after a restart does not wait for its project. */
  async onApplicationBootstrap(): Promise<void> {
    const recent = await this.database.query<{ id: number }>(
      `SELECT project_id AS id FROM (SELECT project_id, key FROM memory.activity ORDER BY key DESC LIMIT $1) AS latest
       WHERE project_id IS NOT NULL GROUP BY 1 ORDER BY max(key) DESC LIMIT $2`,
      [RECENT.entries, RECENT.projects],
    );
    this.preloading = this.preload(recent.map(({ id }) => id)).catch(reportFailure);
  }

  /** Evicts every project, which makes a running load stop at its next page. */
  async onModuleDestroy(): Promise<void> {
    this.maxBytes = 0;
    const reads = [...this.entries.values()].map(({ reads }) => reads.run(() => Promise.resolve()));
    this.entries.clear();
    await Promise.all([this.preloading, ...reads]);
  }

  /**
   * Returns the projects that exist, with every write that had committed before this call. It returns undefined if any
   * is not in memory.
   */
  async upToDate(projectIds: number[]): Promise<ResidentProject[] | undefined> {
    if (this.maxBytes === 0 || projectIds.some((id) => Date.now() < (this.refused.get(id) ?? 0))) return undefined;
    const found = await this.heads.load(projectIds);
    const asked = found.filter(({ head }) => projectIds.includes(head.projectId));
    const reached = await Promise.all(asked.map(({ entry, head }) => this.catchUpWithin(entry, head)));
    return reached.every(Boolean) ? asked.map(({ entry }) => entry.project) : undefined;
  }

  /**
   * Loads one project at a time, and stops at half of the memory limit, to leave room for projects that are searched.
   */
  private async preload(projectIds: number[]): Promise<void> {
    for (const id of projectIds) {
      if (this.bytes >= this.maxBytes / 2) return;
      await this.upToDate([id]);
      await this.entries.get(id)?.reads.run(() => Promise.resolve());
    }
  }

  private async entriesAtHeads(projectIds: number[]): Promise<{ entry: Entry; head: Head }[]> {
    const space = this.qdrant.isUsed ? undefined : this.spaces.serving.key;
    const heads = await readHeads(this.database.prepared, projectIds, space ?? 0);
    for (const id of projectIds) if (!heads.some(({ projectId }) => projectId === id)) this.drop(id);
    return heads.map((head) => ({ entry: this.use(head, space), head }));
  }

  private use({ projectId, epoch }: Head, space: number | undefined): Entry {
    const known = this.entries.get(projectId)?.project;
    if (known?.epoch !== epoch || known.space !== space) this.drop(projectId);
    const entry = this.entries.get(projectId) ?? {
      project: new ResidentProject(projectId, epoch, space),
      bytes: 0,
      usedAt: 0,
      reads: new Serial(),
      isLoading: false,
    };
    entry.usedAt = Date.now();
    this.entries.delete(projectId);
    this.entries.set(projectId, entry);
    if (this.entries.size > MAX_PROJECTS) this.drop(this.entries.keys().next().value!);
    return entry;
  }

  private async catchUpWithin(entry: Entry, head: Head): Promise<boolean> {
    if (entry.isLoading) return false;
    if (entry.project.hasReached(head)) return true;
    return new Promise((resolve) => {
      const timeout = setTimeout(() => {
        entry.isLoading = true;
        resolve(false);
      }, LOAD_WAIT_MS);
      void entry.reads
        .run(() => entry.project.catchUp(this.database, head, () => this.fitInCache(entry)))
        .then(
          () => resolve(this.fitInCache(entry)),
          (error: unknown) => {
            reportFailure(error);
            resolve(false);
          },
        )
        .finally(() => {
          clearTimeout(timeout);
          entry.isLoading = false;
        });
    });
  }

  /** Evicts other projects to make room for the entry's growth, and returns whether the entry is still cached. */
  private fitInCache(entry: Entry): boolean {
    const { projectId, bytes } = entry.project;
    if (this.entries.get(projectId) !== entry || this.maxBytes === 0) return false;
    this.bytes += bytes - entry.bytes;
    entry.bytes = bytes;
    for (const [id, other] of this.entries) {
      if (this.bytes <= this.maxBytes) return true;
      if (other !== entry && other.usedAt < Date.now() - IN_USE_MS) this.drop(id);
    }
    if (this.bytes <= this.maxBytes) return true;
    this.drop(projectId);
    this.refused.set(projectId, Date.now() + REFUSED_MS);
    Logger.warn(
      `The index of project ${projectId} does not fit in memory, so it is searched in Postgres, which is slower. Raise MEMORY_INDEX_MB.`,
      'Index',
    );
    return false;
  }

  private drop(projectId: number): void {
    this.bytes -= this.entries.get(projectId)?.bytes ?? 0;
    this.entries.delete(projectId);
  }
}

function reportFailure(error: unknown): void {
  Logger.warn(
    `A project's index could not be loaded into memory. The next search tries again: ${messageOf(error)}`,
    'Index',
  );
}
