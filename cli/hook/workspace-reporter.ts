import { existsSync } from 'node:fs';
import { readCheckout } from '#checkout/changes';
import type { Coworker, Workspace } from '#contracts';
import { unless } from '#contracts/errors';
import { announceEdit, sentNow } from '../agents/workspace.ts';
import { enqueue, type JobKind } from '../queue/queue.ts';
import { timeUsed } from './deadline.ts';
import type { HookEvent } from './event.ts';
import type { AgentServer } from './server.ts';
import type { SessionState } from './session-state.ts';
import type { Worktree } from './worktrees.ts';

const HEARTBEAT_MS = 60_000;
/** Git gets this share of the hook's time, and the rest is left for the server. */
const SHARE_FOR_GIT = 0.55;

/**
 * Reports a session's workspaces, one for each worktree. Urgent reports are sent at once, and the others are queued.
 */
export class WorkspaceReporter {
  private readonly at = new Date();

  constructor(
    private readonly event: HookEvent,
    private readonly server: AgentServer,
    private readonly state: SessionState,
  ) {}

  open(worktree: Worktree): Promise<Workspace | undefined> {
    this.noteHeartbeat(worktree);
    return this.report('start', worktree);
  }

  finish(worktree: Worktree): Promise<unknown> {
    return this.report('finish', worktree);
  }

  /** Tells the server of an edit, and returns the coworkers who are changing the same files. */
  async announce(worktree: Worktree, paths: string[]): Promise<Coworker[]> {
    const { project, place } = worktree;
    if (!place) return [];
    const announce = () => this.server.ask((client) => announceEdit(client, project, place, paths));
    const answer = await announce().catch(unlessReader);
    if (!answer) return this.coworkersOn(worktree, paths);
    if (answer.workspaceId === null) {
      await this.open(worktree);
      return (await announce()).coworkers;
    }
    this.heartbeat(worktree, this.event.kind === 'edited');
    return answer.coworkers;
  }

  async coworkersOn({ project, place }: Worktree, paths: string[]): Promise<Coworker[]> {
    if (!place) return [];
    // A team need not run the agents service.
    const found = await this.server
      .ask((client) => client.findCoworkers({ project, paths, asker: place }))
      .catch(unless('unavailable'));
    return found?.coworkers ?? [];
  }

  heartbeat(worktree: Worktree, isDue = false): void {
    const last = Number(this.state.get(heartbeatKey(worktree)) ?? 0);
    if (!isDue && Math.abs(this.at.getTime() - last) < HEARTBEAT_MS) return;
    this.noteHeartbeat(worktree);
    this.queue('heartbeat', worktree);
  }

  /** Returns a function that cancels the job, which the hook calls if it does the work itself. */
  queue(kind: JobKind, { project, place, watched }: Worktree): () => void {
    const { agentCli, transcript } = this.event;
    if (!place || (kind.endsWith('transcript') && !(watched && transcript))) return () => undefined;
    return enqueue({ kind, at: this.at.toISOString(), project, place, agentCli, transcript });
  }

  private noteHeartbeat(worktree: Worktree): void {
    this.state.set(heartbeatKey(worktree), String(this.at.getTime()));
  }

  /** If git is slow, the report is sent without the checkout's state, and the queued job sends that later. */
  private async report(kind: 'start' | 'finish', worktree: Worktree): Promise<Workspace | undefined> {
    const { project, place } = worktree;
    if (!place) return undefined;
    const takeBack = this.queue(kind, worktree);
    this.server.assertNotPaused();
    const checkout = existsSync(place.worktreePath)
      ? await Promise.race([readCheckout(place.worktreePath), timeUsed(SHARE_FOR_GIT)])
      : {};
    const seen = {
      ...place,
      ...(checkout !== 'late' && checkout),
      agentCli: this.event.agentCli,
      observedAt: this.at.toISOString(),
    };
    const operation = kind === 'start' ? 'reportWorkspace' : 'finishWorkspace';
    const workspace = await this.server
      .ask((client, serviceEndpoint) => client[operation]({ project, ...seen, serviceEndpoint, ...sentNow() }))
      .catch(unlessReader);
    if (checkout !== 'late' || kind === 'finish') takeBack();
    return workspace;
  }
}

const heartbeatKey = ({ place }: Worktree): string => `heartbeat ${place?.worktreePath}`;

/** A read-only token cannot have a workspace, but its agent still gets context and warnings. */
const unlessReader = unless('forbidden');
