import type { Workspace } from '#contracts';
import { SUGGESTION_LIMITS } from '#contracts/limits';
import type { Reply } from '../adapters/adapter.ts';
import { readBriefing, sectionsOf, type Briefing } from '../agents/briefing.ts';
import { renderContext, type Section } from '../agents/context.ts';
import { memorySection, requestSection } from '../agents/entries.ts';
import { fileSections } from '../agents/file-context.ts';
import { notLoadedBy } from '../agents/loaded.ts';
import { announceBacklog } from './backlog.ts';
import { collisionsWith, noteWarned, reasonToStop } from './collisions.ts';
import { linesChangedBy } from './edited-lines.ts';
import type { FileUse, HookEvent } from './event.ts';
import { symbolsOf } from './file-symbols.ts';
import { recordSessionStart } from './health.ts';
import { forgetPrompt, deferredPrompt, deferPrompt } from './deferred-prompt.ts';
import type { AgentServer } from './server.ts';
import { SessionState } from './session-state.ts';
import { locate, SessionWorktrees, type Worktree } from './worktrees.ts';
import { TellingLog } from './telling-log.ts';
import { WorkspaceReporter } from './workspace-reporter.ts';

/** Each new prompt multiplies the scores from earlier prompts by this factor. */
const SCORE_DECAY = 0.7;
const MAX_WARNINGS = 8;
/** More are requested than told, since some may come from files that the agent has loaded. */
const SUGGESTIONS = { asked: 8, told: 3 };

/** Handles one event. It collects its reply section by section, so that the deadline loses only the unfinished ones. */
export class Responder {
  readonly log: TellingLog;
  private readonly sections: Section[] = [];
  private readonly state: SessionState;
  private readonly worktrees: SessionWorktrees;
  private readonly workspaces: WorkspaceReporter;
  private denial?: string;
  private hasRecalledPrompt = false;

  constructor(
    readonly event: HookEvent,
    private readonly server: AgentServer,
    namedProject: string | undefined,
  ) {
    this.log = new TellingLog(event, server);
    this.state = new SessionState(event.sessionId);
    this.worktrees = new SessionWorktrees(event, this.state, server, namedProject);
    this.workspaces = new WorkspaceReporter(event, server, this.state);
  }

  async respond(): Promise<void> {
    const { event } = this;
    const worktree = await this.worktrees.current();
    if (event.kind === 'start') return this.start(worktree, event.hasForgotten);
    if (event.kind === 'subagent') return void (await this.brief(worktree));
    if (event.kind === 'stop') return this.endTurn(worktree);
    if (event.kind === 'end') return this.endSession(worktree);
    if (!('files' in event)) this.workspaces.heartbeat(worktree);
    // A prompt that was deferred, because the server was away or the agent ignored the hook's text, is answered now.
    const isListening = event.canTell && !event.subagent;
    const prompt = (event.kind === 'prompt' && event.query) || (isListening && deferredPrompt(event.sessionId));
    const recalled = prompt && event.canTell ? this.recall(worktree, prompt, 'prompt') : undefined;
    await settleAll([
      isListening && this.state.get('briefing') === 'owed' && this.brief(worktree),
      recalled,
      event.kind === 'failure' && this.recall(worktree, event.query, 'failure'),
      // The files wait for the prompt's search, whose scores decide what is told about them.
      'files' in event && Promise.allSettled([recalled]).then(() => this.aroundFiles(event.files)),
    ]);
  }

  /** Returns the reply, without what the agent has already been told. */
  conclude(): Reply | undefined {
    const { event, denial } = this;
    if (this.hasRecalledPrompt || event.kind === 'end') forgetPrompt(event.sessionId);
    else if (event.kind === 'prompt' && event.query && !event.subagent) deferPrompt(event.sessionId, event.query);
    const scope = `${this.state.get('context') ?? ''} ${event.subagent ?? ''}`;
    // Some agents drop a hook's text when it blocks a call, so the context waits for the retry.
    const context = renderContext(denial ? [] : this.sections, {
      has: (key) => this.state.get(`${scope} ${key}`) !== undefined,
      claim: (key) => this.state.claim(`${scope} ${key}`),
      add: (line) => this.log.add(line),
    });
    return context || denial ? { context, denial } : undefined;
  }

  private async start(worktree: Worktree, hasForgotten: boolean): Promise<void> {
    if (hasForgotten) this.state.set('context', new Date().toISOString());
    if (worktree.place) recordSessionStart(this.event.agentCli, worktree.place.repository);
    // The briefing is marked as owed first, since after a reboot the server may take longer to start than a hook can
    // wait.
    this.state.set('briefing', 'owed');
    const [briefing, workspace] = [this.brief(worktree), this.workspaces.open(worktree)];
    await settleAll([briefing, this.noteCollisions(worktree, workspace, briefing), this.catchUp(worktree)]);
  }

  private async brief(worktree: Worktree): Promise<Briefing> {
    const briefing = await this.server.ask((client) => readBriefing(client, worktree.project, worktree.place));
    this.sections.unshift(
      ...this.log.from(
        worktree,
        'briefing',
        ...sectionsOf(briefing, this.event.agentCli, worktree.place?.worktreePath),
      ),
    );
    if (!this.event.subagent) this.state.set('briefing', 'given');
    return briefing;
  }

  private async noteCollisions(
    worktree: Worktree,
    opening: Promise<Workspace | undefined>,
    briefing: Promise<Briefing>,
  ): Promise<void> {
    const workspace = await opening;
    const { coworkers = [] } = (await briefing.catch(() => undefined)) ?? {};
    // The briefing already names all who share this worktree, so the warnings that concern only them are left out.
    const here = [workspace?.id, ...coworkers.filter((it) => it.sameWorktree && !it.maybeYou).map(({ id }) => id)];
    const collisions = (workspace?.warnings ?? []).filter(
      ({ code, workspaceIds }) =>
        code !== 'dirty_workspace' && code !== 'stale_heartbeat' && !workspaceIds.every((id) => here.includes(id)),
    );
    const entries = collisions.map(({ message }) => ({ text: message }));
    this.sections.push(...this.log.from(worktree, 'briefing', { title: 'Collisions:', entries }));
  }

  private endTurn(worktree: Worktree): void {
    for (const visited of this.worktrees.visited()) this.workspaces.heartbeat(visited, true);
    this.workspaces.queue('transcript', worktree);
    this.queueUpkeep(worktree);
  }

  private async endSession(worktree: Worktree): Promise<void> {
    await settleAll([
      this.catchUp(worktree),
      ...this.worktrees.visited().map((visited) => this.workspaces.finish(visited)),
    ]);
  }

  private async catchUp(worktree: Worktree): Promise<void> {
    const { kind, sessionId, transcript } = this.event;
    const handsOver = kind === 'end' && worktree.watched && !!transcript;
    const queue = (): void => {
      if (handsOver) this.workspaces.queue('last-transcript', worktree);
      this.queueUpkeep(worktree);
    };
    queue();
    if (!handsOver && !worktree.followsHistory) return;
    await announceBacklog(this.server, worktree, handsOver ? sessionId : undefined).finally(queue);
  }

  private queueUpkeep(worktree: Worktree): void {
    if (worktree.followsHistory) this.workspaces.queue('history', worktree);
    this.workspaces.queue('verify', worktree);
  }

  private async recall(worktree: Worktree, query: string, occasion: 'prompt' | 'failure'): Promise<void> {
    const isPrompt = occasion === 'prompt';
    const promptOf = isPrompt ? this.event.sessionId : undefined;
    const { results: found, related } = await this.server.ask((client) =>
      client.suggestMemories({ ...this.asker(worktree), query, promptOf, limit: SUGGESTIONS.asked }),
    );
    const results = notLoadedBy(this.event.agentCli, worktree.place?.worktreePath, found).slice(0, SUGGESTIONS.told);
    const section = isPrompt
      ? requestSection('About this request:', results)
      : memorySection('About this failure:', results);
    this.sections.push(...this.log.from(worktree, occasion, section));
    this.hasRecalledPrompt ||= isPrompt;
    if (!isPrompt || !related) return;
    // Ids and scores are saved for the files that the agent reads next. The prompt itself is not saved.
    const earlier = Object.entries(this.related() ?? {}).map(
      ([id, score]) => [id, related[id] ?? score * SCORE_DECAY] as const,
    );
    const merged = [...new Map([...earlier, ...Object.entries(related)])].sort(([, a], [, b]) => b - a);
    this.state.set('related', JSON.stringify(Object.fromEntries(merged.slice(0, SUGGESTION_LIMITS.related))));
  }

  private related(): Record<string, number> | undefined {
    const saved = this.state.get('related');
    return saved ? (JSON.parse(saved) as Record<string, number>) : undefined;
  }

  /**
   * A session's own notes are normally left out. They are included after a compaction or `/clear`, and for a subagent.
   */
  private asker({ project, place }: Worktree): { project: string; repository?: string; agentSessionId?: string } {
    const remembers = !this.state.get('context') && !this.event.subagent;
    return { project, repository: place?.repository, agentSessionId: remembers ? this.event.sessionId : undefined };
  }

  /** Files are grouped by worktree, since an agent may read and edit outside the one that it runs in. */
  private async aroundFiles(files: FileUse[]): Promise<void> {
    const { kind, callId, canTell } = this.event;
    // Most agents fire a hook both before and after a tool call, and a read needs only the first.
    const isRepeat = !!callId && !!this.state.get(`call ${callId}`);
    if (isRepeat && kind === 'read') return;
    const located = files.flatMap((read) => {
      const found = locate(read.file);
      return found?.path ? { ...read, ...found } : [];
    });
    const inWorktree = async (root: string): Promise<void> => {
      const worktree = await this.worktrees.at(root);
      if (!worktree) return;
      const uses = located.filter((file) => file.root === root);
      await settleAll([this.warn(worktree, uses), canTell && !isRepeat && this.remind(worktree, root, uses)]);
    };
    await settleAll([...new Set(located.map(({ root }) => root))].map(inWorktree));
    if (callId && canTell && !isRepeat && !this.denial) this.state.set(`call ${callId}`, kind);
  }

  private async warn(worktree: Worktree, uses: Located[]): Promise<void> {
    const { kind, canTell } = this.event;
    const paths = pathsOf(uses);
    const collisions = collisionsWith(
      await (kind === 'read'
        ? this.workspaces.coworkersOn(worktree, paths)
        : this.workspaces.announce(worktree, paths)),
    );
    const linesOf = (path: string) =>
      uses
        .filter((use) => use.path === path)
        .flatMap(({ file, replacements = [] }) => linesChangedBy(file, replacements));
    if (kind === 'edit') this.denial ??= reasonToStop(this.state, collisions, linesOf);
    if (!canTell || this.denial) return;
    noteWarned(this.state, collisions);
    const title = kind === 'read' ? 'Another agent is changing this:' : 'Another agent is changing this too:';
    this.sections.unshift(
      ...this.log.from(worktree, kind === 'read' ? 'read' : 'edit', { title, entries: collisions, most: MAX_WARNINGS }),
    );
  }

  private async remind(worktree: Worktree, root: string, uses: Located[]): Promise<void> {
    const paths = pathsOf(uses);
    const question = { ...this.asker(worktree), ...symbolsOf(uses), paths, related: this.related() };
    const found = await this.server.ask((client) => client.suggestForFiles(question));
    const sections = await fileSections(root, paths, {
      ...found,
      results: notLoadedBy(this.event.agentCli, root, found.results),
    });
    this.sections.push(...this.log.from(worktree, this.event.kind === 'read' ? 'read' : 'edit', ...sections));
  }
}

type Located = FileUse & { path: string };

const pathsOf = (uses: Located[]): string[] => [...new Set(uses.map(({ path }) => path))];

/** Waits for all the work before it throws, so that one failure does not cut the rest short. */
async function settleAll(work: unknown[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === 'rejected') throw result.reason;
}
