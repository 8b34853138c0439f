import { readHomeFile, writeHomeFile } from '../connection/home.ts';

const FILE = 'repositories.json';

/** What this user has turned on in one repository. No transcript is read from a repository that has no entry. */
export interface RepositorySettings {
  /** The project that was named at set-up. Without one, the remote decides. */
  project?: string;
  /** The agents that `memory setup` has connected. */
  agents: string[];
  /** If true, the transcripts of its sessions are read. */
  watched: boolean;
  /** `saveRepository` sets this when `watched` is turned on. Older sessions are not uploaded. */
  watchedSince?: string;
  /** This is false after `memory setup --no-history`. */
  history?: boolean;
  /** The watcher reads the default branch in this checkout, where set-up last ran. */
  folder?: string;
}

export const followsHistory = (settings: RepositorySettings | undefined): boolean =>
  !!settings && settings.agents.length > 0 && settings.history !== false;

/** Entries are keyed by remote, so that all clones and worktrees share one. */
export function repositories(): Record<string, RepositorySettings | undefined> {
  return readHomeFile<Record<string, RepositorySettings>>(FILE) ?? {};
}

/** Passing undefined removes the repository's entry. */
export function saveRepository(remote: string, settings: RepositorySettings | undefined): void {
  const all = repositories();
  const watchedSince = settings?.watched
    ? (all[remote]?.watchedSince ?? settings.watchedSince ?? new Date().toISOString())
    : undefined;
  writeHomeFile(FILE, { ...all, [remote]: settings && { ...settings, watchedSince } });
}
