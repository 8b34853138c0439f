import type { MemoryInput, RawInput } from '#contracts';
import { inBatches } from '#contracts/batches';
import type { Client } from '#contracts/client';
import type { Repository } from '../documents.ts';
import { readChanges } from './commit-files.ts';
import type { Commit } from './commits.ts';

const COMMITS_AT_ONCE = 100;

export type HistoryClient = Pick<
  Client,
  'ingestMemories' | 'recordCommits' | 'followedCommit' | 'ingestedDocuments' | 'markFollowed' | 'expectCommits'
>;

export interface IngestCallbacks {
  onProgress?: (what: 'documents' | 'commits', done: number, total: number) => void;
  onLeftOut?: (what: string, reason: string) => void;
}

/** Sends a repository's documents and commits to a project, and counts the outcomes. */
export class Ingestion {
  readonly counts = { added: 0, updated: 0, unchanged: 0, retired: 0, refused: 0 };
  redactions = 0;

  constructor(
    private readonly client: HistoryClient,
    private readonly project: string,
    private readonly callbacks: IngestCallbacks = {},
  ) {}

  async storeSections(sections: MemoryInput[]): Promise<void> {
    let sent = 0;
    for await (const batch of inBatches(sections)) {
      await this.store(batch);
      this.callbacks.onProgress?.('documents', (sent += batch.length), sections.length);
    }
  }

  /** Stores the messages, then ties the commits to their files. `onBatch` is told how many are left. */
  async storeCommits(
    { root, remote: repository }: Repository,
    commits: Commit[],
    { unmerged = new Set(), onBatch }: { unmerged?: Set<string>; onBatch?: (left: number) => Promise<unknown> } = {},
  ): Promise<void> {
    for (let start = 0; start < commits.length; start += COMMITS_AT_ONCE) {
      const some = commits.slice(start, start + COMMITS_AT_ONCE);
      await onBatch?.(commits.length - start);
      const changes = await readChanges(
        root,
        some.map(({ record }) => record.commit),
      );
      for await (const batch of inBatches(some.flatMap(({ memory }) => memory ?? []))) await this.store(batch);
      const records = some.map(({ record }) => ({
        ...record,
        isMerged: !unmerged.has(record.commit),
        ...(changes.get(record.commit) ?? { fileCount: 0, files: [] }),
      }));
      for await (const batch of inBatches(records))
        await this.client.recordCommits({ project: this.project, repository, commits: batch });
      this.callbacks.onProgress?.('commits', start + some.length, commits.length);
    }
  }

  async retire(retire: NonNullable<RawInput<'ingestMemories'>['retire']>): Promise<void> {
    this.counts.retired += (await this.client.ingestMemories({ project: this.project, memories: [], retire })).retired;
  }

  private async store(memories: MemoryInput[]): Promise<void> {
    const reply = await this.client.ingestMemories({ project: this.project, memories });
    for (const outcome of ['added', 'updated', 'unchanged'] as const) this.counts[outcome] += reply[outcome];
    for (const { index, error } of reply.errors)
      this.callbacks.onLeftOut?.(String(memories[index]?.externalId), error.detail);
    this.redactions += reply.redactions ?? 0;
    this.counts.refused += reply.errors.length;
  }
}
