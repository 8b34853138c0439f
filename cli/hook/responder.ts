import type { Client } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { redactSecrets } from '#contracts/secrets';
import { describeCoworker, listed, quotedName } from '#contracts/workspaces';
import { briefingOf } from '../agents/briefing.ts';
import { memorySection, renderContext, type Section } from '../agents/context.ts';
import { announceEdit, finishWorkspace, observe, reportWorkspace } from '../agents/workspace.ts';
import { enqueue, hasDueJobs, startDelivery, type JobKind } from '../queue/queue.ts';
import type { HookEvent } from './event.ts';
import { AgentServer } from './server.ts';
import { SessionNotes } from './session-notes.ts';
import { locate, siteOf, type Site } from './site.ts';

const HEARTBEAT_MS = 60_000;
const ANCHORED = { asked: 30, told: 5 };

/** Does what one event calls for. What it has to say gathers as it goes, so that a deadline loses only the rest. */
export class Responder {
  hasAsked = false;
  private readonly at = new Date();
  private readonly sections: Section[] = [];
  private readonly server = new AgentServer();
  private readonly notes: SessionNotes;

  constructor(
    readonly event: HookEvent,
    private readonly namedProject: string | undefined,
    private readonly isPaused: boolean,
  ) {
    this.notes = new SessionNotes(event.sessionId);
  }

  async respond(): Promise<void> {
    const { event } = this;
    if ('files' in event) return this.aroundEdit(event.files);
    const site = await this.siteAt(locate(event.folder)?.root);
    if (event.kind === 'start') return this.start(site, event.hasForgotten);
    if (event.kind === 'end') return this.end(site);
    if (event.kind === 'stop') {
      for (const kind of ['heartbeat', 'transcript', 'verify'] as const) this.queue(kind, site);
      return;
    }
    this.heartbeatIfDue(site);
    await allOf([
      event.kind === 'prompt' && this.notes.get('briefing') === 'owed' && this.brief(site),
      'query' in event && event.query && this.recall(site, event.query),
    ]);
  }

  /** Gives the text for the agent, less what it has been told before, and sets the queue going. */
  conclude(hasSucceeded: boolean): string {
    if (hasSucceeded && !this.isPaused && hasDueJobs()) startDelivery();
    const context = `${this.notes.get('context') ?? ''} ${this.event.subagent ?? ''}`;
    const isNew = (key: string): boolean => this.notes.claim([`${context} ${key}`]).size > 0;
    return renderContext(this.sections, isNew);
  }

  private async start(site: Site, hasForgotten: boolean): Promise<void> {
    if (hasForgotten) this.notes.set('context', this.at.toISOString());
    // After a restart of the machine the server may come up only with the agent's MCP connection.
    this.notes.set('briefing', 'owed');
    this.queue('verify', site);
    await allOf([this.brief(site), this.openWorkspace(site)]);
  }

  private async brief({ project, place }: Site): Promise<void> {
    this.sections.unshift(...(await this.ask((client) => briefingOf(client, project, place))));
    this.notes.set('briefing', 'given');
  }

  private async openWorkspace(site: Site): Promise<void> {
    const delivered = this.queue('start', site);
    this.notes.set('heartbeat', String(this.at.getTime()));
    const workspace = await this.askAbout(site, reportWorkspace);
    delivered();
    const lines = (workspace?.warnings ?? []).filter(
      ({ code }) => code !== 'dirty_workspace' && code !== 'stale_heartbeat',
    );
    this.sections.push({ title: 'Collisions:', entries: lines.map(({ message }) => ({ text: message })) });
  }

  private async end(site: Site): Promise<void> {
    const delivered = this.queue('finish', site);
    this.queue('last-transcript', site);
    this.queue('verify', site);
    await this.askAbout(site, finishWorkspace);
    delivered();
  }

  private async recall({ project }: Site, query: string): Promise<void> {
    const { results } = await this.ask((client) =>
      client.suggestMemories({ project, query: redactSecrets(query).text }),
    );
    this.sections.push(
      memorySection(this.event.kind === 'failure' ? 'About this failure:' : 'About this request:', results),
    );
  }

  /** An agent may edit in another worktree than the one that it runs in. */
  private async aroundEdit(files: string[]): Promise<void> {
    const located = files.flatMap((file) => locate(file) ?? []);
    const root = located[0]?.root;
    const site = await this.siteAt(root);
    const { project, place } = site;
    if (!place) return;
    const paths = located.filter((file) => file.root === root && file.path).map(({ path }) => path);
    const isBefore = this.event.kind === 'edit';

    const warn = async (): Promise<void> => {
      const announce = () => this.ask((client) => announceEdit(client, project, place, paths));
      let { coworkers, workspaceId } = await announce().catch((error: unknown) => this.asReader(site, paths, error));
      if (workspaceId === null) {
        await this.openWorkspace(site);
        ({ coworkers, workspaceId } = await announce());
      } else this.heartbeatIfDue(site, !isBefore);
      if (isBefore)
        this.sections.unshift({
          title: 'Another agent is changing this too:',
          entries: coworkers.map((it) => ({ text: describeCoworker(it) })),
        });
    };
    const remind = async (): Promise<void> => {
      const { memories } = await this.ask((client) =>
        client.anchoredMemories({ project, paths, repository: place.repository, limit: ANCHORED.asked }),
      );
      // The sections of an ingested document say nothing that its file does not.
      const notes = memories.filter(({ thread }) => !thread || !paths.includes(thread));
      this.sections.push({ ...memorySection(`About ${listed(paths.map(quotedName))}:`, notes), most: ANCHORED.told });
    };
    if (paths.length > 0) await allOf([warn(), isBefore && remind()]);
  }

  /** A token that may only read is warned all the same. */
  private async asReader({ project, place }: Site, paths: string[], error: unknown) {
    if (!hasCode(error, 'forbidden')) throw error;
    const { coworkers } = await this.ask((client) =>
      client.findCoworkers({ project, paths, asker: place ?? undefined }),
    );
    return { coworkers, workspaceId: undefined };
  }

  private heartbeatIfDue(site: Site, isDue = false): void {
    if (!isDue && Math.abs(this.at.getTime() - Number(this.notes.get('heartbeat') ?? 0)) < HEARTBEAT_MS) return;
    this.notes.set('heartbeat', String(this.at.getTime()));
    this.queue('heartbeat', site);
  }

  /** Gives a function that takes the job back, for when the hook has done it itself. */
  private queue(kind: JobKind, { project, place, watched }: Site): () => void {
    const { agentCli, transcript } = this.event;
    if (!place || (kind.endsWith('transcript') && !(watched && transcript))) return () => undefined;
    return enqueue({ kind, at: this.at.toISOString(), project, place, agentCli, transcript });
  }

  private async askAbout({ project, place }: Site, send: typeof reportWorkspace | typeof finishWorkspace) {
    const { sessionId, agentCli } = this.event;
    const seen =
      place && !this.isPaused && (await observe(place.worktreePath, { sessionId, agentCli }, this.at, place));
    if (place && this.isPaused) throw new Error(PAUSED);
    if (!seen) return undefined;
    return this.ask((client, serviceEndpoint) => send(client, project, { ...seen, serviceEndpoint })).catch(
      (error: unknown) => {
        if (!hasCode(error, 'forbidden')) throw error;
        return undefined;
      },
    );
  }

  private ask<Result>(request: (client: Client, url: string) => Promise<Result>): Promise<Result> {
    if (this.isPaused) return Promise.reject(new Error(PAUSED));
    this.hasAsked = true;
    return this.server.ask(request);
  }

  private siteAt(root: string | undefined): Promise<Site> {
    return siteOf(root ?? null, this.event.sessionId, this.notes, this.namedProject);
  }
}

const PAUSED = 'The server has not been answering, so it is left alone for a moment.';

/** One that fails does not cut the others short. */
async function allOf(work: unknown[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === 'rejected') throw result.reason;
}
