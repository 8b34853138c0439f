import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { ProblemError } from '#contracts/errors';
import { repositories } from '../agents/repositories.ts';
import { usageError } from '../exit-codes.ts';
import { isAlive } from '../processes.ts';
import { note, warn } from '../render/notes.ts';
import { counted, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import type { SessionFilter } from './followed.ts';
import { becomeManager, runningManager, saveManagerState } from './manager-lock.ts';
import { setWatched } from './switch.ts';
import { checkoutOf, watchedRepositories, type WatchedRepository } from './watched.ts';
import { Watcher } from './watcher.ts';

const ROUND_MS = 1000;
/** A pending request may delay the exit by this long. Whatever is cut short is sent again next time. */
const GRACE_MS = 3000;

export interface RunOptions extends SessionFilter {
  repoRoot?: string;
  agentPid?: number;
  once?: boolean;
}

const log = (message: string): void => note(oneLine(message));

export async function runInForeground(session: Session, options: RunOptions): Promise<void> {
  if (!options.once) session.refuseInRepl('"memory watcher run"');
  // Connecting starts the embedded server if it is not running.
  await session.connection();
  const repositories = await scopeOf(session, options.repoRoot);
  const watcher = new Watcher({ ...options, mode: 'foreground', repositories, log: options.once ? () => {} : log });
  const hasAgentLeft = (): boolean => !!options.agentPid && !isAlive(options.agentPid);
  if (options.once) {
    await watcher.round(hasAgentLeft());
    await watcher.leave();
    if (watcher.state.problem) throw new ProblemError('unavailable', watcher.state.problem);
  } else {
    note('Watching for sessions of Claude Code and Codex. Ctrl-C stops.');
    await untilStopped(watcher, { hasAgentLeft });
  }
  printOutcome(session, watcher);
}

export async function runManager(session: Session): Promise<void> {
  session.refuseInRepl('"memory watcher manager run"');
  if (!(await becomeManager()))
    throw new ProblemError(
      'conflict',
      `A manager is already running (pid ${runningManager()?.pid}), and one is enough.`,
    );
  const watcher = new Watcher({ mode: 'manager', repositories: watchedRepositories, log });
  const startedAt = new Date().toISOString();
  let saved = '';
  const saveState = (): void => {
    const { state } = watcher;
    if (saved !== JSON.stringify(state)) saveManagerState({ pid: process.pid, startedAt, ...state });
    saved = JSON.stringify(state);
  };
  saveState();
  note(`Watching ${counted(watchedRepositories().length, 'repository', 'repositories')} (pid ${process.pid}).`);
  await untilStopped(watcher, { afterRound: saveState });
  printOutcome(session, watcher);
}

/**
 * Watches the current repository, and sets it up if needed. Outside a repository, it watches those set up for the
 * project.
 */
async function scopeOf(session: Session, repoRoot: string | undefined): Promise<() => WatchedRepository[]> {
  const project = await session.project();
  const remote = (await checkoutOf(repoRoot ?? process.cwd()))?.remote;
  if (!remote) {
    if (repoRoot) throw usageError(`${repoRoot} is not in a git repository. Give --repo-root a checkout.`);
    const ofProject = (): WatchedRepository[] => watchedRepositories().filter((known) => known.project === project);
    if (ofProject().length === 0)
      warn(
        `No repository is watched for project ${project} yet. Run "memory watcher enable --project ${project}" in one.`,
      );
    return ofProject;
  }
  const settings = repositories()[remote];
  const named = session.namedProject();
  if (settings && !settings.watched)
    throw usageError('Watching is turned off for this repository. Run "memory watcher enable" first.');
  if (!settings) {
    setWatched(remote, true, named);
    log(`Sessions in ${remote} are recorded from now on; "memory watcher disable" turns that off.`);
  }
  return () =>
    watchedRepositories()
      .filter((known) => known.remote === remote)
      .map((known) => ({ ...known, project: named ?? known.project }));
}

async function untilStopped(
  watcher: Watcher,
  { hasAgentLeft, afterRound }: { hasAgentLeft?: () => boolean; afterRound?: () => void },
): Promise<void> {
  // After a burst of parsing, V8 would otherwise keep tens of megabytes that it does not need.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--optimize-for-size');
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => {
      stop.abort();
      setTimeout(() => process.exit(0), GRACE_MS).unref();
    });
  }
  while (!stop.signal.aborted) {
    const isLast = hasAgentLeft?.();
    await watcher.round(isLast);
    afterRound?.();
    if (isLast) break;
    await sleep(ROUND_MS, undefined, { signal: stop.signal }).catch(() => {});
  }
  await watcher.leave();
}

function printOutcome(session: Session, { state }: Watcher): void {
  const left = state.waiting > 0 ? ` The next run uploads the rest of ${counted(state.waiting, 'session')}.` : '';
  session.print(state, () => `Uploaded ${counted(state.uploadedEntries, 'entry', 'entries')}.${left}`);
}
