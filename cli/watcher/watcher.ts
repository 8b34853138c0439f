import { hostname } from 'node:os';
import type { WatcherReport } from '#contracts';
import type { Client } from '#contracts/client';
import { isOutage, messageOf } from '#contracts/errors';
import { sha256 } from '#contracts/sha256';
import { connect } from '../connection/connect.ts';
import { homeFolder } from '../connection/home.ts';
import { asAgent } from '../connection/agent-connection.ts';
import { serverName } from '../queue/queue.ts';
import { FollowedSessions, isSameStamp, type FollowedSession, type SessionFilter } from './followed.ts';
import { forEach, PERIODIC_TASKS, reportOf, type PeriodicTask, type TaskContext } from './periodic-tasks.ts';
import { uploadSession } from './upload.ts';
import type { WatchedRepository } from './watched.ts';

/**
 * A session counts as finished after this long without a change, since a killed agent leaves no mark in its transcript.
 */
const FINISHED_AFTER_MS = 30 * 60_000;
const RETRY_MS = { first: 1000, most: 30_000 };

export interface WatcherOptions extends SessionFilter {
  mode: WatcherReport['mode'];
  /** This is called in each round, so that enabling and disabling take effect at once. */
  repositories(): WatchedRepository[];
  log(message: string): void;
}

export interface WatcherState {
  sessions: number;
  /** The number of sessions with entries that the server does not have yet. */
  waiting: number;
  uploadedEntries: number;
  problem: string | null;
}

/**
 * Follows transcripts and uploads them. It needs no queue: while the server is away, the offsets simply do not advance.
 */
export class Watcher {
  private readonly followed: FollowedSessions;
  private readonly identity: TaskContext['identity'];
  private readonly lastRuns = new Map<PeriodicTask, number>();
  private projects: string[] = [];
  private client?: Client;
  /** The server that `client` is for, which changes after `memory login`. */
  private server?: string;
  private outage?: { error: unknown; retryAt: number; pauseMs: number };
  private uploadedEntries = 0;
  private lastLogged = '';

  constructor(private readonly options: WatcherOptions) {
    const { mode } = options;
    this.followed = new FollowedSessions(options, (file, error) =>
      this.log(`Passing over ${file}: ${messageOf(error)}`),
    );
    // A manager's id leaves out the pid, so that a restarted manager replaces the one that died.
    const own = `${hostname()} ${homeFolder()} ${mode === 'manager' ? '' : process.pid}`;
    const id = `w_${sha256(own).slice(0, 12)}`;
    this.identity = {
      id,
      mode,
      hostname: hostname() || 'unknown',
      pid: process.pid,
      startedAt: new Date().toISOString(),
    };
  }

  get state(): WatcherState {
    const sessions = this.followed.all();
    const failure = sessions.find((session) => session.failure)?.failure;
    return {
      sessions: sessions.length,
      waiting: sessions.filter((session) => changedFiles(session).length > 0).length,
      uploadedEntries: this.uploadedEntries,
      problem: this.outage ? messageOf(this.outage.error) : (failure?.message ?? null),
    };
  }

  /** With `finishing`, every session is uploaded as finished. */
  async round(finishing = false): Promise<void> {
    try {
      const repositories = this.options.repositories();
      await this.followed.refresh(repositories);
      if (!finishing && this.outage && performance.now() < this.outage.retryAt) return;
      if (this.server !== serverName()) [this.server, this.client] = [serverName(), undefined];
      const client = (this.client ??= (await asAgent(await connect({ start: false }))).client);
      for (const session of this.followed.all()) await this.upload(client, session, finishing);
      await this.enterProjects(client, [...new Set(repositories.map(({ project }) => project))]);
      await this.runTasks(client);
      if (this.outage) this.log('The server answers again.');
      this.outage = undefined;
    } catch (error) {
      const pauseMs = Math.min(this.outage ? this.outage.pauseMs * 2 : RETRY_MS.first, RETRY_MS.most);
      this.outage = { error, pauseMs, retryAt: performance.now() + pauseMs };
      this.client = undefined;
      this.log(`${messageOf(error)} Nothing is lost; trying again.`);
    }
  }

  /** Failures are ignored, since the server shows a silent watcher as stale and later forgets it. */
  async leave(projects = this.projects): Promise<void> {
    const { client, identity } = this;
    if (client) await forEach(projects, (project) => client.stopWatcher({ project, id: identity.id })).catch(() => {});
  }

  private async upload(client: Client, session: FollowedSession, finishing: boolean): Promise<void> {
    if (!finishing && performance.now() < (session.failure?.retryAt ?? 0)) return;
    const finished = finishing || session.files.every(({ seen }) => Date.now() - seen.changedAt > FINISHED_AFTER_MS);
    const files = finished ? session.files : changedFiles(session);
    if (!finished && files.length === 0) return;
    try {
      const { added, isDone } = await uploadSession(client, session, files, finished);
      for (const file of files) file.uploaded = file.seen;
      session.failure = undefined;
      this.uploadedEntries += added;
      if (finished || isDone) this.followed.drop(session);
    } catch (error) {
      if (isOutage(error)) throw error;
      session.failure = { message: messageOf(error), retryAt: performance.now() + RETRY_MS.most };
      this.log(`Cannot upload session ${session.sessionId}: ${messageOf(error)}`);
    }
  }

  private async enterProjects(client: Client, projects: string[]): Promise<void> {
    const entered = projects.filter((project) => !this.projects.includes(project));
    await this.leave(this.projects.filter((project) => !projects.includes(project)));
    // The manager starts at login, so it must not create a project that has no session.
    const announce = this.options.mode === 'manager' ? client.reportWatcher : client.startWatcher;
    await forEach(entered, (project) =>
      announce({ project, watcher: reportOf(this.taskContext(client), project) }),
    ).catch((error: unknown) => this.logUnlessOutage('Announcing the watcher', error));
    this.projects = projects;
  }

  private async runTasks(client: Client): Promise<void> {
    for (const task of PERIODIC_TASKS) {
      if (performance.now() - (this.lastRuns.get(task) ?? -Infinity) < task.everyMs) continue;
      try {
        await task.run(this.taskContext(client));
      } catch (error) {
        this.logUnlessOutage(task.name, error);
      }
      this.lastRuns.set(task, performance.now());
    }
  }

  private taskContext(client: Client): TaskContext {
    return { client, sessions: this.followed.all(), projects: this.projects, identity: this.identity };
  }

  private logUnlessOutage(work: string, error: unknown): void {
    if (isOutage(error)) throw error;
    this.log(`${work} failed: ${messageOf(error)}`);
  }

  private log(message: string): void {
    if (message !== this.lastLogged) this.options.log(message);
    this.lastLogged = message;
  }
}

const changedFiles = ({ files }: FollowedSession): FollowedSession['files'] =>
  files.filter(({ seen, uploaded }) => !isSameStamp(seen, uploaded));
