import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { reportDefaultBranch } from '#checkout/anchors/report';
import { followDefaultBranch } from '#checkout/history/follow';
import { isDocument } from '#checkout/paths';
import { hasCode, messageOf, ProblemError } from '#contracts';
import { MIRROR_NAME } from '#contracts/access';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Config } from '#platform/config';
import { NOW } from '#platform/database/columns';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { Retries } from '#platform/queues/retries';
import { Projects } from '../projects.ts';
import { Router } from '../triggers/router.ts';
import { Mirror } from './mirror.ts';
import { Repositories } from './repositories.ts';
import { ConnectedRepository } from './repository.entity.ts';

const QUEUE = { name: 'repository', entity: ConnectedRepository };
const POLL_MS = 30_000;
/** A laptop gets no webhooks, and a server may miss one. */
const REFETCH_MINUTES = 15;

const MAX_TRIGGER_PATHS = 100;

interface Fetched {
  mirror: Mirror;
  head: string | null;
}

/**
 * Fetches each connected repository's mirror. Whenever the default branch has moved, it ingests that branch and checks
 * the code anchors.
 */
@Injectable()
export class Mirrors extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Mirrors', POLL_MS, () => this.fetchNext());
  private readonly stopping = new AbortController();
  private readonly fetches = new Map<string, Promise<string | null>>();
  private readonly folder: string;

  constructor(
    config: Config,
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly repositories: Repositories,
    private readonly router: Router,
    private readonly failures: Failures,
    private readonly retries: Retries,
  ) {
    super();
    this.folder = join(config.home, 'mirrors');
    retries.track(QUEUE);
  }

  onModuleInit(): Promise<void> {
    return this.retries.unpark(QUEUE);
  }

  override onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    return super.onModuleDestroy();
  }

  /** Makes a mirror due at once and resets its attempts, even if it is parked. */
  async fetchSoon(id: string): Promise<void> {
    await this.database.repository(ConnectedRepository).update({ id }, { dueAt: NOW, attempts: 0 });
    this.loop.wake();
  }

  tidySoon(): void {
    this.loop.wake();
  }

  /** Returns this replica's mirror, brought up to date. */
  async current(repository: ConnectedRepository): Promise<Fetched> {
    const fetched = await this.fetch(repository);
    // The remote works again, and a laptop receives no webhook that would trigger the next fetch.
    if (repository.attempts > 0) await this.fetchSoon(repository.id);
    return fetched;
  }

  private async fetch(repository: ConnectedRepository): Promise<Fetched> {
    const { id } = repository;
    const mirror = new Mirror(join(this.folder, id), this.stopping.signal);
    const fetch = () => mirror.fetch(repository, this.repositories.tokenOf(repository));
    // Fetches of one mirror run one after another, because git locks what it updates.
    const fetching = (this.fetches.get(id) ?? Promise.resolve()).then(fetch, fetch);
    this.fetches.set(id, fetching);
    return { mirror, head: await fetching };
  }

  /** Takes a repository that is due, and schedules its next regular fetch. That time is cut to what a Date can hold. */
  private async takeNext(): Promise<{ id: string; dueAt: Date } | undefined> {
    const [taken] = await this.database.prepared.query<{ id: string; dueAt: Date }>(
      `UPDATE loops.repositories SET due_at = date_trunc('milliseconds', now()) + make_interval(mins => $1)
       WHERE id = (SELECT id FROM loops.repositories WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING id, due_at AS "dueAt"`,
      [REFETCH_MINUTES],
    );
    return taken;
  }

  private async fetchNext(): Promise<boolean> {
    const taken = await this.takeNext();
    if (!taken) return this.removeOrphans().then(() => false);
    const repository = await this.repositories.byId(taken.id);
    if (!repository) return true;
    const { id, projectId, remote } = repository;
    const table = this.database.repository(ConnectedRepository);
    try {
      const head = await this.follow(repository);
      await table.update({ id }, { head, fetchedAt: NOW, failure: null, attempts: 0 });
    } catch (error) {
      if (this.stopping.signal.aborted) return this.fetchSoon(id).then(() => false);
      const { code, detail } = this.failures.toProblem(error, projectId);
      if (detail !== repository.failure)
        this.failures.report({ kind: 'repository.failed', message: `${remote}: ${detail}`, projectId });
      await table.update({ id }, { failure: detail });
      await this.retries.recordFailure(QUEUE, {
        // A webhook or a new token that came during this attempt has changed the due time, and must not be put off.
        where: taken,
        attempts: repository.attempts + 1,
        work: `Fetching ${remote}`,
        projectId,
        error: new ProblemError(code, detail),
      });
    }
    return true;
  }

  private async follow(repository: ConnectedRepository): Promise<string | null> {
    const { mirror, head } = await this.fetch(repository).catch((error: unknown) => {
      // A folder that is gone may be on a disk that is not mounted, so it counts as an outage.
      throw hasCode(error, 'not_found') ? new ProblemError('unavailable', messageOf(error)) : error;
    });
    if (!head) return null;
    const project = await this.projects.byId(repository.projectId);
    // This comes before the ingest, whose writes would start the same loops without naming the documents.
    const changed =
      repository.head && repository.head !== head ? await mirror.changedBetween(repository.head, head) : [];
    const paths = changed.filter(isDocument).slice(0, MAX_TRIGGER_PATHS);
    const event = {
      type: 'repo_docs_changed',
      source: 'mirror',
      trust: 'medium',
      subject: 'documents',
      payload: { commit: head, paths },
    } as const;
    if (paths.length > 0)
      await this.router.route(project, {
        ...event,
        repository: repository.remote,
        dedupeKey: `mirror ${repository.id} ${head}`,
      });

    const api = this.projects.apiFor(project, MIRROR_NAME);
    // This comes before the anchors are checked, so that a changed document is read again and not reported as stale.
    await followDefaultBranch(
      mirror.folder,
      {
        followedCommit: (input) => api('followedCommit', input),
        ingestedDocuments: (input) => api('ingestedDocuments', input),
        ingestMemories: (input) => api('ingestMemories', input),
        recordCommits: (input) => api('recordCommits', input),
        expectCommits: (input) => api('expectCommits', input),
        markFollowed: (input) => api('markFollowed', input),
      },
      project.slug,
    );
    await reportDefaultBranch(
      mirror.folder,
      { listAnchors: (input) => api('listAnchors', input), reportAnchors: (input) => api('reportAnchors', input) },
      project.slug,
    );
    return head;
  }

  private async removeOrphans(): Promise<void> {
    for (const id of existsSync(this.folder) ? await readdir(this.folder) : []) {
      if (id.startsWith('repo_') && !(await this.repositories.byId(id)))
        await rm(join(this.folder, id), { recursive: true, force: true });
    }
  }
}
