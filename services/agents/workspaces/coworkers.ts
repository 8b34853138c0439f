import { posix } from 'node:path';
import { WORKSPACE_LIMITS, type Coworker, type FileChange, type WorkspacePlace } from '#contracts';
import { isStale, type WorkspaceRecord } from './lifecycle.ts';
import { indexByPath, changesOf, isInherited, namesOf } from './overlaps.ts';
import { shareWorktree } from './warnings.ts';

export interface Asker extends Partial<WorkspacePlace> {
  writerId: string;
}

/**
 * Returns a path as git names it, whether it was absolute or had `./` or a final slash. The root is the empty string.
 */
export function fromRoot(given: string, worktreePath?: string): string {
  const isWindows = /^[a-z]:[\\/]/i.test(worktreePath ?? '');
  const tidy = (path: string): string => posix.normalize(`${isWindows ? path.replaceAll('\\', '/') : path}/`);
  const [path, root] = [tidy(given), worktreePath ? tidy(worktreePath) : './'];
  return (path.startsWith(root) ? path.slice(root.length) : path).replace(/^\.\/$|\/$/, '');
}

/**
 * Returns the active workspaces other than the asker's. With `paths`, it returns only those that change such a file or
 * folder.
 */
export function coworkersOf(
  active: WorkspaceRecord[],
  asker: Asker,
  paths: string[] | undefined,
  now: number,
): Coworker[] {
  const { writerId, agentSessionId } = asker;
  const isAskers = (record: WorkspaceRecord): boolean =>
    record.writerId === writerId && !!agentSessionId && record.agentSessionId === agentSessionId;
  const own = active.find((record) => isAskers(record) && (!asker.hostname || shareWorktree(asker, record)));
  const ownChanges = indexByPath(own?.changes ?? []);
  const ownEdits = new Set(own?.edits.map(({ path }) => path));
  const repository = asker.repository ?? own?.repository;
  const wanted = paths && new Set(paths);

  return active.flatMap((record) => {
    if (isAskers(record) || (wanted && repository && record.repository !== repository)) return [];
    const sameWorktree = shareWorktree(own ?? asker, record);
    const theirEdits = new Set(record.edits.map(({ path }) => path));
    // In a shared worktree git shows both agents the same changes, so only their announced edits tell whose a change
    // is.
    const isTheirs = (change: FileChange): boolean =>
      sameWorktree
        ? theirEdits.has(change.path) || (change.dirty && !ownEdits.has(change.path))
        : !isInherited(change, ownChanges.get(change.path));
    const changes = changesOf(record).filter(
      (change) => isTheirs(change) && (!wanted || namesOf(change).some((name) => isWithin(name, wanted))),
    );
    if (wanted && changes.length === 0) return [];

    const sameBaseCommit = sameWorktree || (!!record.baseCommit && record.baseCommit === own?.baseCommit);
    const files = changes.slice(0, WORKSPACE_LIMITS.overlaps).map((change) => {
      const { path, kind, renamedFrom, dirty, ranges, baseBlob } = change;
      const sameBase = sameBaseCommit || (!!baseBlob && baseBlob === ownChanges.get(renamedFrom ?? path)?.baseBlob);
      return { path, kind, renamedFrom, dirty, ranges, sameBase };
    });
    const { id, task, agentCli, hostname, worktreePath, branch, lastHeartbeatAt } = record;
    const isAskersFolder = asker.hostname ? sameWorktree : asker.worktreePath === worktreePath;
    return {
      id,
      task,
      agentCli,
      hostname,
      worktreePath,
      branch,
      lastHeartbeatAt,
      writerId: record.writerId,
      repository: record.repository,
      stale: isStale(record, now),
      sameWorktree,
      maybeYou: record.writerId === writerId && isAskersFolder && !own && !(agentSessionId && record.agentSessionId),
      files,
      fileCount: changes.length,
    };
  });
}

function isWithin(path: string, wanted: Set<string>): boolean {
  return wanted.has(path) || (path !== '' && isWithin(path.slice(0, Math.max(0, path.lastIndexOf('/'))), wanted));
}
