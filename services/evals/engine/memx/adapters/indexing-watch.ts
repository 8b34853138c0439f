import type { Client } from '#contracts/client';
import { ProblemError } from '#contracts/errors';
import { pollUntilReady } from './polling.ts';

const TIMING = { pollMs: 250, lookMs: 90_000 };

/**
 * Waits for the server's indexing. All projects share one queue, so a project may make no progress while others go
 * first.
 */
export class IndexingWatch {
  /** The time at which any of the run's projects last made progress. */
  private movedAt = 0;

  constructor(
    private readonly client: Client,
    private readonly timing = TIMING,
  ) {}

  /** With a timeout of `Infinity`, it waits for as long as the server makes progress. */
  untilIndexed(project: string, timeoutSeconds: number, onStatus: (text: string) => void): Promise<void> {
    let lastStatus: string | undefined;
    let lastLook = { at: 0, backlog: '' };
    const pending = async (): Promise<string | undefined> => {
      const status = await this.statusOf(project);
      if (status !== lastStatus) [lastStatus, this.movedAt] = [status, Date.now()];
      const isQuiet = Date.now() - Math.max(this.movedAt, lastLook.at) > this.timing.lookMs;
      if (status && isQuiet && timeoutSeconds === Infinity) {
        const backlog = await this.backlog();
        if (backlog === lastLook.backlog)
          throw new ProblemError(
            'unavailable',
            `Indexing makes no progress (${status}). Run "memory doctor", or wait longer with --ready-timeout.`,
          );
        lastLook = { at: Date.now(), backlog };
      }
      return status;
    };
    return pollUntilReady(pending, { timeoutSeconds, intervalMs: this.timing.pollMs, onStatus });
  }

  private async statusOf(project: string): Promise<string | undefined> {
    const { pending, model } = (await this.client.projectStatus({ project })).indexing;
    if (model.state === 'downloading')
      return `downloading the embedding model, ${Math.round(100 * (model.progress ?? 0))}%`;
    if (model.state === 'loading') return 'loading the embedding model';
    // Without a model there is nothing to wait for, and each search warns that it uses keywords only.
    if (model.state === 'unavailable') return undefined;
    return pending > 0 ? `${pending} to embed` : undefined;
  }

  /** Reads the backlog of every project, since an import or an interrupted run may be ahead in the queue. */
  private async backlog(): Promise<string> {
    const statuses = [];
    for (const { slug } of (await this.client.listProjects({})).projects) statuses.push(await this.statusOf(slug));
    return JSON.stringify(statuses.filter(Boolean));
  }
}
