import { existsSync } from 'node:fs';
import type { Output } from '#contracts';
import type { Client } from '#contracts/client';
import { counted, fields, minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { transcriptFolders } from './discovery.ts';
import { runningManager, type ManagerState } from './manager-lock.ts';
import { userService } from './service.ts';
import { checkoutOf, watchedRepositories } from './watched.ts';

export interface WatcherSummary extends Output<'listWatchers'> {
  /** Whether the current repository is watched. It is null outside a repository. */
  watched: boolean | null;
  /** The manager that this user runs on this machine, if any. */
  manager: ManagerState | null;
}

export async function watcherSummary(client: Client, project: string, folder = process.cwd()): Promise<WatcherSummary> {
  const [team, checkout] = await Promise.all([client.listWatchers({ project }), checkoutOf(folder)]);
  const watched = checkout ? watchedRepositories().some(({ remote }) => remote === checkout.remote) : null;
  return { ...team, watched, manager: runningManager() ?? null };
}

/** Returns the rows for `fields`. */
export function watcherFields({ watchers, sessions, watched, manager }: WatcherSummary): Record<string, string | null> {
  const counts = (['healthy', 'failing', 'stale'] as const).flatMap((state) => {
    const { length } = watchers.filter(({ health }) => health === state);
    return length > 0 || state === 'healthy' ? `${length} ${state}` : [];
  });
  const here = watched ? 'this repository is watched' : 'this repository is not watched ("memory watcher enable")';
  return {
    watchers: `${counts.join(', ')}${watched === null ? '' : `; ${here}`}`,
    sessions: `${sessions.working} working, ${sessions.waiting} waiting, ${sessions.done} done`,
    ...managerFields(manager),
  };
}

function managerFields(manager: ManagerState | null): Record<string, string | null> {
  if (!manager) return { manager: 'not running' };
  const { pid, startedAt, sessions, waiting, problem } = manager;
  return {
    manager: `running since ${minuteOf(startedAt)} (pid ${pid}), following ${counted(sessions, 'session')}, ${waiting} not yet uploaded`,
    'manager error': problem,
  };
}

export async function showWatchers(session: Session): Promise<void> {
  const { client, project } = await session.open();
  const summary = await watcherSummary(client, project);
  const rows = summary.watchers.map(({ owner, hostname, mode, pid, health, sessions, lastHeartbeatAt }) =>
    [owner, hostname, mode, pid, health, sessions, minuteOf(lastHeartbeatAt)].map(String),
  );
  const headings = ['owner', 'host', 'mode', 'pid', 'health', 'sessions', 'heartbeat'];
  session.print(
    summary,
    () => fields(watcherFields(summary)) + (rows.length > 0 ? `\n\n${table(headings, rows)}` : ''),
  );
}

/** This does not call the server, so that it can say why the manager cannot reach it. */
export function showManager(session: Session): void {
  const { manager, file } = userService();
  const state = runningManager() ?? null;
  const enabled = existsSync(file);
  const [repositories, folders] = [watchedRepositories(), transcriptFolders()];
  session.print({ running: !!state, ...state, service: { manager, file, enabled }, repositories, folders }, () =>
    fields({
      ...managerFields(state),
      service: enabled ? `enabled (${file})` : 'not enabled ("memory watcher manager enable")',
      repositories: repositories.map(({ remote }) => remote).join(', ') || 'none ("memory watcher enable" in one)',
      folders: folders.join(', '),
    }),
  );
}
