import { basename } from 'node:path';
import type { SessionCli } from '#contracts';
import { readHead } from '../transcripts/read.ts';
import { Discovery, stampOf, type Stamp } from './discovery.ts';
import { progressOf, saveProgress } from './progress.ts';
import type { LocalSession, TranscriptFile } from './upload.ts';
import { checkoutOf, type Checkout, type WatchedRepository } from './watched.ts';

export interface FollowedFile extends TranscriptFile {
  seen: Stamp;
  uploaded?: Stamp;
}

export interface FollowedSession extends LocalSession {
  /** The folder in which the session began. */
  folder: string;
  files: FollowedFile[];
  failure?: { message: string; retryAt: number };
}

export interface SessionFilter {
  agentCli?: SessionCli;
  agentSessionId?: string;
}

export const isSameStamp = (a: Stamp, b: Stamp | undefined): boolean =>
  a.changedAt === b?.changedAt && a.bytes === b.bytes;

/** Tracks the sessions of watched repositories that have not been uploaded as finished. */
export class FollowedSessions {
  private readonly discovery = new Discovery();
  private readonly sessions = new Map<string, FollowedSession>();
  /** These files are finished or belong to other repositories, and are skipped until they change. */
  private passedOver = new Map<string, number>();
  /**
   * This cache saves a git call each time that another repository's session grows. It is keyed by file, since a folder
   * may get a new repository.
   */
  private readonly checkouts = new Map<string, Checkout | undefined>();
  private scope = '';

  constructor(
    private readonly filter: SessionFilter,
    private readonly onUnreadable: (file: string, error: unknown) => void,
  ) {}

  all(): FollowedSession[] {
    return [...this.sessions.values()];
  }

  async refresh(repositories: WatchedRepository[]): Promise<void> {
    const hasNewScope = this.scope !== JSON.stringify(repositories);
    if (hasNewScope) {
      this.scope = JSON.stringify(repositories);
      for (const memo of [this.sessions, this.passedOver, this.checkouts]) memo.clear();
    }
    if (repositories.length > 0 && (hasNewScope || this.discovery.isDue())) await this.scan(repositories);
    for (const session of this.all()) {
      session.files = session.files.filter((followed) => {
        const stamp = stampOf(followed.file);
        return stamp && (followed.seen = stamp);
      });
    }
  }

  drop({ agentCli, sessionId, files }: FollowedSession): void {
    this.sessions.delete(`${agentCli} ${sessionId}`);
    for (const { file, seen } of files) this.passedOver.set(file, seen.changedAt);
  }

  private async scan(repositories: WatchedRepository[]): Promise<void> {
    // A hook may have uploaded a session as finished meanwhile.
    for (const session of this.all()) {
      const isFinished = ({ file }: FollowedFile): boolean =>
        (progressOf(file)?.finishedAtChange ?? NaN) === stampOf(file)?.changedAt;
      if (session.files.every(isFinished)) this.drop(session);
    }
    const earliest = Math.min(...repositories.map(startOf));
    const followed = new Set(this.all().flatMap(({ files }) => files.map(({ file }) => file)));
    const passedOver = new Map<string, number>();
    for (const file of this.discovery.scan()) {
      const stamp = !followed.has(file) && stampOf(file);
      if (!stamp || stamp.changedAt < earliest) continue;
      const isSettled =
        this.passedOver.get(file) === stamp.changedAt ||
        (await this.consider(file, stamp, repositories).catch((error: unknown) => {
          this.onUnreadable(file, error);
          return true;
        }));
      if (isSettled) passedOver.set(file, stamp.changedAt);
    }
    this.passedOver = passedOver;
  }

  /** Follows the file, or returns true if it is to be skipped. */
  private async consider(file: string, seen: Stamp, repositories: WatchedRepository[]): Promise<boolean> {
    const progress = progressOf(file);
    const head = progress?.finishedAtChange !== seen.changedAt && readHead(file);
    if (head === undefined) this.discovery.awaitChange(file, seen);
    if (!head) return true;
    const { agentCli, folder, subagent } = head;
    const sessionId = sessionIdOf(file, head);
    if ((this.filter.agentCli ?? agentCli) !== agentCli || (this.filter.agentSessionId ?? sessionId) !== sessionId)
      return true;

    if (!progress && !this.checkouts.has(file)) this.checkouts.set(file, await checkoutOf(folder));
    const checkout = progress?.checkout ?? this.checkouts.get(file);
    const repository = repositories.find(({ remote }) => remote === checkout?.remote);
    if (!checkout || !repository || seen.changedAt < startOf(repository)) return true;
    if (!progress) saveProgress({ file, checkout, sent: 0 });

    const key = `${agentCli} ${sessionId}`;
    const { project, since } = repository;
    const session = this.sessions.get(key) ?? { agentCli, sessionId, folder, checkout, project, since, files: [] };
    session.files.push({ file, subagent, seen });
    this.sessions.set(key, session);
    return false;
  }
}

/** An entry that was written by hand has no time, so this process's start is used. */
function startOf({ since }: WatchedRepository): number {
  return since ? Date.parse(since) : performance.timeOrigin;
}

/** A resumed Claude Code session may begin with records of the one before, so its file's name decides. */
export function sessionIdOf(
  file: string,
  { agentCli, subagent, sessionId }: NonNullable<ReturnType<typeof readHead>>,
): string {
  return ((agentCli !== 'claude' || subagent) && sessionId) || basename(file, '.jsonl').slice(0, 200);
}
