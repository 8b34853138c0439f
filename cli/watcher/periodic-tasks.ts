import { existsSync } from 'node:fs';
import { remoteOf } from '#checkout/identity';
import type { WatcherReport } from '#contracts';
import type { Client } from '#contracts/client';
import { unless } from '#contracts/errors';
import { referenceToRemote } from '#contracts/project-reference';
import { followsHistory, repositories } from '../agents/repositories.ts';
import { observe, sentNow } from '../agents/workspace.ts';
import { deliverDueJobs } from '../queue/deliver.ts';
import { followHistory } from '../queue/history.ts';
import type { FollowedSession } from './followed.ts';
import { forgetDeletedFiles } from './progress.ts';

export interface TaskContext {
  /** This client has the agent's token. */
  client: Client;
  /** The live sessions of the watched repositories. */
  sessions: FollowedSession[];
  projects: string[];
  identity: Omit<WatcherReport, 'sessions' | 'failing'>;
}

export interface PeriodicTask {
  name: string;
  everyMs: number;
  run(round: TaskContext): Promise<void> | void;
}

const WORKSPACE_HEARTBEAT_MS = 60_000;

/**
 * A watcher runs these besides uploading, while the server answers. A task that throws is logged and runs again next
 * time.
 */
export const PERIODIC_TASKS: PeriodicTask[] = [
  {
    name: 'Heartbeat',
    everyMs: 30_000,
    run: (round) =>
      forEach(round.projects, (project) => round.client.reportWatcher({ project, watcher: reportOf(round, project) })),
  },
  { name: "Workspaces' heartbeats", everyMs: WORKSPACE_HEARTBEAT_MS, run: refreshWorkspaces },
  { name: "The hooks' queue", everyMs: 30_000, run: ({ client }) => deliverDueJobs(() => Promise.resolve(client)) },
  { name: "Default branches' history", everyMs: 60_000, run: followBranches },
  { name: 'Tidying up', everyMs: 86_400_000, run: forgetDeletedFiles },
];

/** A growing transcript shows that its agent is alive, even in a long turn that fires no hook. */
function refreshWorkspaces({ client, sessions }: TaskContext): Promise<void> {
  const isGrowing = ({ files }: FollowedSession): boolean =>
    files.some(({ seen }) => Date.now() - seen.changedAt < WORKSPACE_HEARTBEAT_MS);
  return forEach(sessions.filter(isGrowing), async ({ folder, project, sessionId, agentCli }) => {
    const seen = await observe(folder, { sessionId, agentCli });
    if (seen) await client.heartbeatWorkspace({ project, ...seen, ...sentNow() });
  });
}

/** The watcher ingests history too, since a push or a pull moves the default branch while no agent is at work. */
function followBranches({ client, projects, sessions }: TaskContext): Promise<void> {
  return forEach(Object.entries(repositories()), async ([remote, settings]) => {
    const project = settings?.project ?? referenceToRemote(remote);
    const folders = [
      settings?.folder,
      ...sessions.filter(({ checkout }) => checkout.remote === remote).map(({ folder }) => folder),
    ];
    const folder = folders.find((candidate) => candidate && existsSync(candidate));
    // Another repository may have taken the folder's place.
    if (!folder || !followsHistory(settings) || !projects.includes(project) || (await remoteOf(folder)) !== remote)
      return;
    await followHistory(folder, client, project).catch(unless('forbidden'));
  });
}

/** Runs the work for every item before it throws, so that one failure does not skip the rest. */
export async function forEach<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) await work(item).catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}

export function reportOf({ identity, sessions }: TaskContext, project: string): WatcherReport {
  const own = sessions.filter((session) => session.project === project);
  return { ...identity, sessions: own.length, failing: own.filter(({ failure }) => failure).length };
}
