import {
  describeWorker,
  quotedName,
  WORKSPACE_LIMITS,
  WorkspaceWarning,
  type Overlap,
  type WorkspacePlace,
} from '#contracts';
import { listed } from '#contracts/text';
import { isStale, type WorkspaceRecord } from './lifecycle.ts';
import { indexByPath, changesOf, overlapsOf } from './overlaps.ts';

const BY_SEVERITY = WorkspaceWarning.shape.code.options;

export const shareWorktree = (a: Partial<WorkspacePlace>, b: WorkspacePlace): boolean =>
  a.hostname === b.hostname && a.worktreePath === b.worktreePath;

/**
 * Returns the warnings about active workspaces. With `focus`, it returns those about that one, and the missed
 * heartbeats of any that it collides with.
 */
export function warningsOf(active: WorkspaceRecord[], now: number, focus?: string): WorkspaceWarning[] {
  const concerns = ({ workspaceIds }: WorkspaceWarning): boolean => !focus || workspaceIds.includes(focus);
  const collisions = [...sharedWorktrees(active), ...sharedBranches(active), ...sharedFiles(active, focus)].filter(
    concerns,
  );
  const met = new Set(collisions.flatMap(({ workspaceIds }) => workspaceIds));
  return [
    ...collisions,
    ...active
      .flatMap((record) => staleWarnings(record, now))
      .filter((it) => concerns(it) || met.has(it.workspaceIds[0]!)),
    ...active.flatMap(uncommitted).filter(concerns),
  ].sort((a, b) => BY_SEVERITY.indexOf(a.code) - BY_SEVERITY.indexOf(b.code));
}

function warning(code: WorkspaceWarning['code'], about: WorkspaceRecord[], fact: string): WorkspaceWarning {
  const workers = about.map(describeWorker);
  const who = workers.length === 2 ? workers.join(' and ') : listed(workers);
  return { code, message: `${who} ${fact}.`, workspaceIds: about.map(({ id }) => id) };
}

/** Returns the groups of two or more records with the same key. A key that contains null matches no other. */
function groups(active: WorkspaceRecord[], keyOf: (record: WorkspaceRecord) => (string | null)[]): WorkspaceRecord[][] {
  const found = new Map<string, WorkspaceRecord[]>();
  for (const record of active.filter((record) => !keyOf(record).includes(null))) {
    const key = JSON.stringify(keyOf(record));
    found.set(key, [...(found.get(key) ?? []), record]);
  }
  return [...found.values()].filter((group) => group.length > 1);
}

function sharedWorktrees(active: WorkspaceRecord[]): WorkspaceWarning[] {
  return groups(active, ({ hostname, worktreePath }) => [hostname, worktreePath]).map((group) =>
    warning('same_worktree', group, `work in the same worktree, ${quotedName(group[0]!.worktreePath)}`),
  );
}

function sharedBranches(active: WorkspaceRecord[]): WorkspaceWarning[] {
  return groups(active, ({ repository, branch }) => [repository, branch]).map((group) =>
    warning('same_branch', group, `work on the same branch, ${quotedName(group[0]!.branch!)}`),
  );
}

function* sharedFiles(active: WorkspaceRecord[], focus?: string): Generator<WorkspaceWarning> {
  for (const group of groups(active, ({ repository }) => [repository])) {
    const sides = group.map((record) => ({ record, changes: indexByPath(changesOf(record)) }));
    for (const [index, { record: a, changes: ours }] of sides.entries()) {
      for (const { record: b, changes: theirs } of sides.slice(index + 1)) {
        if (focus && a.id !== focus && b.id !== focus) continue;
        const overlaps = overlapsOf(ours, theirs).map((overlap): Overlap =>
          shareWorktree(a, b) ? { ...overlap, lines: 'unknown', detail: 'in one working copy' } : overlap,
        );
        if (overlaps.length === 0) continue;
        const files = listed(overlaps.map(({ path, detail }) => `${quotedName(path)} (${detail})`));
        const caveat = [a, b].some(({ changes, changeCount }) => changeCount > changes.length)
          ? `. Only the first ${WORKSPACE_LIMITS.files} changed files of each were compared`
          : '';
        yield {
          ...warning('dirty_file_overlap', [a, b], `both change ${files}${caveat}`),
          overlaps: overlaps.slice(0, WORKSPACE_LIMITS.overlaps),
        };
      }
    }
  }
}

function staleWarnings(record: WorkspaceRecord, now: number): WorkspaceWarning[] {
  if (!isStale(record, now)) return [];
  const minutes = Math.floor((now - Date.parse(record.lastHeartbeatAt)) / 60_000);
  const time = minutes < 120 ? `${minutes} minutes` : `${Math.floor(minutes / 60)} hours`;
  return [warning('stale_heartbeat', [record], `has sent no heartbeat for ${time}`)];
}

function uncommitted(record: WorkspaceRecord): WorkspaceWarning[] {
  if (record.dirtyFiles.length === 0) return [];
  const files = listed(record.dirtyFiles.map(quotedName), {
    total: Math.max(record.dirtyCount, record.dirtyFiles.length),
  });
  return [warning('dirty_workspace', [record], `has uncommitted changes in ${files}`)];
}
