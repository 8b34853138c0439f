import { existsSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join, relative, sep } from 'node:path';
import type { WorkspacePlace } from '#contracts';
import { DEFAULT_PROJECT, referenceToRemote } from '#contracts/project-reference';
import { followsHistory, repositories } from '../agents/repositories.ts';
import { checkoutName } from '../projects/checkout-name.ts';
import type { HookEvent } from './event.ts';
import type { AgentServer } from './server.ts';
import type { SessionState } from './session-state.ts';

/** The worktree in which an event takes place, with its project and settings. */
export interface Worktree {
  project: string;
  /** This is null outside git. */
  place: WorkspacePlace | null;
  watched: boolean;
  /** If true, the default branch is ingested in the background. */
  followsHistory: boolean;
}

const VISITED = 'worktree ';

/** Tracks the worktrees of one session. Git is asked once about each, since starting it would double a hook's time. */
export class SessionWorktrees {
  constructor(
    private readonly event: HookEvent,
    private readonly state: SessionState,
    private readonly server: AgentServer,
    private readonly namedProject: string | undefined,
  ) {}

  /**
   * Returns the worktree that the agent runs in. If that is gone or was never set up, it returns the one where the
   * session began.
   */
  async current(): Promise<Worktree> {
    const { folder, kind } = this.event;
    const root = existsSync(folder) ? locate(folder)?.root : undefined;
    const began = this.state.get('began');
    // A compaction sends another start event from the current folder, and a submodule there must not replace the first
    // worktree.
    const begins = !began || (kind === 'start' && !root?.startsWith(began + sep));
    if (root && begins && (await this.repositoryAt(root))) this.state.set('began', root);
    const worktree = (await this.at(root)) ?? (await this.at(this.state.get('began')));
    return (
      worktree ?? { project: this.namedProject ?? DEFAULT_PROJECT, place: null, watched: false, followsHistory: false }
    );
  }

  /**
   * Returns undefined for another repository that was not set up, so that its file names do not reach the team's
   * server.
   */
  async at(root: string | undefined): Promise<Worktree | undefined> {
    const repository = root && (await this.repositoryAt(root));
    const worktree = root && repository ? this.worktreeOf(root, repository) : undefined;
    if (worktree && repository && !this.state.get(VISITED + root)) this.state.set(VISITED + root, repository);
    return worktree;
  }

  /** This includes worktrees that have since been removed. */
  visited(): Worktree[] {
    return this.state.under(VISITED).flatMap(([root, repository]) => this.worktreeOf(root, repository) ?? []);
  }

  private worktreeOf(root: string, repository: string): Worktree | undefined {
    const settings = repositories()[repository];
    const isOwn = repository === this.state.get(`remote ${this.state.get('began')}`);
    if (!isOwn && !settings) return undefined;
    return {
      project: (isOwn ? this.namedProject : undefined) ?? settings?.project ?? referenceToRemote(repository),
      place: { repository, hostname: hostname(), worktreePath: root, agentSessionId: this.event.sessionId },
      watched: !!settings?.watched,
      followsHistory: followsHistory(settings),
    };
  }

  private async repositoryAt(root: string): Promise<string | null> {
    const noted = this.state.get(`remote ${root}`);
    if (noted) return noted;
    const repository = await checkoutName(root, (request) => this.server.ask(request));
    if (repository) this.state.set(`remote ${root}`, repository);
    return repository;
  }
}

/** Returns the worktree around a file or folder, and the path within it. The file need not exist yet. */
export function locate(given: string): { root: string; path: string } | undefined {
  const real = realPathOf(given);
  for (let root = real; ; root = dirname(root)) {
    if (existsSync(join(root, '.git'))) return { root, path: relative(root, real).replaceAll(sep, '/') };
    if (root === dirname(root)) return undefined;
  }
}

function realPathOf(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return path === dirname(path) ? path : join(realPathOf(dirname(path)), basename(path));
}
