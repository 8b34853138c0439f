import { listed } from '#contracts/text';
import { describeCoworker, quotedName } from '#contracts/workspaces';
import { readBriefing, sectionsOf } from '../agents/briefing.ts';
import { memorySection, renderContext, type Section } from '../agents/context.ts';
import type { HookEvent } from './event.ts';
import type { AgentServer } from './server.ts';
import { SessionNotes } from './session-notes.ts';
import { locate, Sites, type Site } from './site.ts';
import { WorkspaceKeeper } from './workspace-keeper.ts';

const ANCHORED = { asked: 30, told: 5 };

/** Does what one event calls for. What it has to say gathers as it goes, so that a deadline loses only the rest. */
export class Responder {
  private readonly sections: Section[] = [];
  private readonly notes: SessionNotes;
  private readonly sites: Sites;
  private readonly keeper: WorkspaceKeeper;

  constructor(
    readonly event: HookEvent,
    private readonly server: AgentServer,
    namedProject: string | undefined,
  ) {
    this.notes = new SessionNotes(event.sessionId);
    this.sites = new Sites(event, this.notes, namedProject);
    this.keeper = new WorkspaceKeeper(event, server, this.notes);
  }

  async respond(): Promise<void> {
    const { event } = this;
    const site = await this.sites.current();
    if ('files' in event) return this.aroundEdit(event.files);
    if (event.kind === 'start') return this.start(site, event.hasForgotten);
    if (event.kind === 'stop') return this.endTurn(site);
    if (event.kind === 'end') return this.endSession(site);
    this.keeper.heartbeat(site);
    await allOf([
      event.kind === 'prompt' && this.notes.get('briefing') === 'owed' && this.brief(site),
      'query' in event && event.query && this.recall(site, event.query),
    ]);
  }

  /** The text for the agent, less what it has been told before. */
  conclude(): string {
    const context = `${this.notes.get('context') ?? ''} ${this.event.subagent ?? ''}`;
    return renderContext(this.sections, (key) => this.notes.claim(`${context} ${key}`));
  }

  private async start(site: Site, hasForgotten: boolean): Promise<void> {
    if (hasForgotten) this.notes.set('context', new Date().toISOString());
    // After a restart of the machine the server may come up only with the agent's MCP connection.
    this.notes.set('briefing', 'owed');
    this.keeper.queue('verify', site);
    await allOf([this.brief(site), this.openWorkspace(site)]);
  }

  private async brief({ project, place }: Site): Promise<void> {
    this.sections.unshift(...sectionsOf(await this.server.ask((client) => readBriefing(client, project, place))));
    this.notes.set('briefing', 'given');
  }

  private async openWorkspace(site: Site): Promise<void> {
    const collisions = ((await this.keeper.open(site))?.warnings ?? []).filter(
      ({ code }) => code !== 'dirty_workspace' && code !== 'stale_heartbeat',
    );
    this.sections.push({ title: 'Collisions:', entries: collisions.map(({ message }) => ({ text: message })) });
  }

  private endTurn(site: Site): void {
    for (const visited of this.sites.visited()) this.keeper.heartbeat(visited, true);
    this.keeper.queue('transcript', site);
    this.keeper.queue('verify', site);
  }

  private async endSession(site: Site): Promise<void> {
    this.keeper.queue('last-transcript', site);
    this.keeper.queue('verify', site);
    await allOf(this.sites.visited().map((visited) => this.keeper.finish(visited)));
  }

  private async recall({ project }: Site, query: string): Promise<void> {
    const { results } = await this.server.ask((client) => client.suggestMemories({ project, query }));
    this.sections.push(
      memorySection(this.event.kind === 'failure' ? 'About this failure:' : 'About this request:', results),
    );
  }

  /** An agent may edit in other worktrees than the one that it runs in. */
  private async aroundEdit(files: string[]): Promise<void> {
    const located = files.flatMap((file) => locate(file) ?? []).filter(({ path }) => path);
    const inWorktree = async (root: string): Promise<void> => {
      const site = await this.sites.at(root);
      const paths = located.filter((file) => file.root === root).map(({ path }) => path);
      if (!site) return;
      if (this.event.kind === 'edit') await allOf([this.warn(site, paths), this.remind(site, paths)]);
      else await this.keeper.announce(site, paths);
    };
    await allOf([...new Set(located.map(({ root }) => root))].map(inWorktree));
  }

  private async warn(site: Site, paths: string[]): Promise<void> {
    const coworkers = await this.keeper.announce(site, paths);
    this.sections.unshift({
      title: 'Another agent is changing this too:',
      entries: coworkers.map((coworker) => ({ text: describeCoworker(coworker) })),
    });
  }

  private async remind({ project, place }: Site, paths: string[]): Promise<void> {
    const { memories } = await this.server.ask((client) =>
      client.anchoredMemories({ project, paths, repository: place?.repository, limit: ANCHORED.asked }),
    );
    // The sections of an ingested document say nothing that its file does not.
    const notes = memories.filter(({ thread }) => !thread || !paths.includes(thread));
    this.sections.push({ ...memorySection(`About ${listed(paths.map(quotedName))}:`, notes), most: ANCHORED.told });
  }
}

/** One that fails does not cut the others short. */
async function allOf(work: unknown[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === 'rejected') throw result.reason;
}
