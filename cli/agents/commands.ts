import type { Observation, Workspace } from '#contracts';
import { ProblemError, unless } from '#contracts/errors';
import { usageError } from '../exit-codes.ts';
import { renderListing, renderWorkspace } from '../render/workspace.ts';
import type { Session } from '../session.ts';
import { sessionInEnvironment } from './place.ts';
import { observe, sentNow } from './workspace.ts';

interface WorkerOptions {
  agentSessionId?: string;
  agentCli?: string;
}

export interface StartOptions extends WorkerOptions {
  task?: string;
  branch?: string;
}

export interface StatusOptions extends WorkerOptions {
  includeFinished?: boolean;
}

export interface FinishOptions extends WorkerOptions {
  workspaceId?: string;
  summary?: string;
  abandoned?: boolean;
  pushed?: boolean;
  mergedCommit?: string;
}

export async function start(session: Session, options: StartOptions): Promise<void> {
  const seen = await observeHere(session, options);
  if (!seen) throw usageError('This is not a git checkout. Run it in the worktree where the work is done.');
  const { client, project } = await session.open();
  const { task, branch: namedBranch } = options;
  print(session, await client.reportWorkspace({ project, ...seen, task, namedBranch, ...sentNow() }));
}

export async function heartbeat(session: Session, options: WorkerOptions): Promise<void> {
  const workspace = await refresh(session, options, !options.agentSessionId);
  if (workspace?.status !== 'active') throw noWorkspace('Run "memory agent start" first.');
  print(session, workspace);
}

export async function status(session: Session, options: StatusOptions): Promise<void> {
  // A reader may not refresh a workspace, but may still list them.
  await refresh(session, options, false).catch(unless('forbidden'));
  const { client, project } = await session.open();
  const pageAt = (cursor?: string) =>
    client.listWorkspaces({ project, cursor, status: options.includeFinished ? 'all' : 'active' });
  const { nextCursor, ...listing } = await pageAt();
  for (let cursor = nextCursor; cursor;) {
    const page = await pageAt(cursor);
    listing.workspaces.push(...page.workspaces);
    cursor = page.nextCursor;
  }
  session.print(listing, () => renderListing(listing));
}

export async function finish(session: Session, options: FinishOptions): Promise<void> {
  const { workspaceId, agentSessionId, abandoned, summary, pushed, mergedCommit } = options;
  const own = await refresh(session, options, !workspaceId && !agentSessionId);
  const id = workspaceId ?? own?.id;
  if (id === undefined) throw noWorkspace('Give --workspace-id; "memory agent status" lists them.');
  const { client, project } = await session.open();
  const status = abandoned ? 'abandoned' : undefined;
  print(session, await client.closeWorkspace({ project, id, status, summary, pushed, mergedCommit }));
}

async function observeHere(session: Session, { agentSessionId, agentCli }: WorkerOptions): Promise<Observation | null> {
  const inherited = agentSessionId ? undefined : sessionInEnvironment();
  const seen = await observe(process.cwd(), {
    sessionId: agentSessionId ?? inherited?.sessionId,
    agentCli: agentCli ?? inherited?.agentCli,
  });
  return seen && { ...seen, shellPid: process.ppid, serviceEndpoint: (await session.connection()).url };
}

async function refresh(session: Session, options: WorkerOptions, guess: boolean): Promise<Workspace | null> {
  const seen = await observeHere(session, options);
  if (!seen) return null;
  const { client, project } = await session.open();
  return (await client.heartbeatWorkspace({ project, ...seen, guess, ...sentNow() })).workspace;
}

function noWorkspace(advice: string): ProblemError {
  return new ProblemError('not_found', `You have no active workspace here. ${advice}`);
}

function print(session: Session, workspace: Workspace): void {
  session.print(workspace, () => renderWorkspace(workspace));
}
