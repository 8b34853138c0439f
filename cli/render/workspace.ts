import type { Workspace, WorkspaceWarning } from '#contracts';
import { listed } from '#contracts/text';
import { WORKSPACE_LIMITS } from '#contracts/limits';
import { quotedName } from '#contracts/workspaces';
import { fields, minuteOf, oneLine, styled, table } from './terminal.ts';

const statusOf = ({ status, expired }: Workspace): string => (expired ? `${status} (expired)` : status);
export const branchOf = ({ branch, headCommit }: Workspace): string =>
  branch ?? `detached at ${headCommit?.slice(0, 8)}`;

export function renderWorkspace(workspace: Workspace): string {
  const { headCommit, baseCommit, dirtyFiles, dirtyCount, changes, changeCount, pushed } = workspace;
  const committed = changes.filter(({ commits }) => commits.length).map(({ path }) => quotedName(path));
  const facts = fields({
    workspace: `${workspace.id}, ${statusOf(workspace)}, in project ${workspace.project}`,
    task: workspace.task,
    worktree: `${workspace.worktreePath} on ${workspace.hostname}`,
    branch: branchOf(workspace),
    head: headCommit && `${headCommit.slice(0, 8)}, ${pushed ? 'pushed' : 'not pushed'}`,
    base: baseCommit?.slice(0, 8),
    dirty: listed(dirtyFiles.map(quotedName), { total: dirtyCount }),
    unmerged: listed(committed),
    note: changeCount > changes.length && `only ${WORKSPACE_LIMITS.files} of ${changeCount} changed files are compared`,
    summary: workspace.proposalId ? `waits for review as ${workspace.proposalId}` : workspace.finishSummary,
    merged: workspace.mergedCommit,
  });
  return withWarnings(facts, workspace.warnings);
}

export function renderListing({
  workspaces,
  warnings,
}: {
  workspaces: Workspace[];
  warnings: WorkspaceWarning[];
}): string {
  const rows = workspaces.map((workspace) => [
    workspace.id,
    statusOf(workspace),
    `${workspace.writerId}@${workspace.hostname}`,
    workspace.agentCli ?? '',
    branchOf(workspace),
    String(workspace.dirtyCount),
    minuteOf(workspace.lastHeartbeatAt),
    [workspace.task, workspace.finishSummary].filter(Boolean).join(': '),
  ]);
  return withWarnings(table(['id', 'status', 'who', 'agent', 'branch', 'dirty', 'heard', 'task'], rows), warnings);
}

/** The warnings go to standard output, since they are the main result of these commands. */
function withWarnings(text: string, warnings: WorkspaceWarning[]): string {
  const lines = warnings.map(({ code, message }) => `${styled('yellow', `${code}:`)} ${oneLine(message)}`);
  return lines.length ? `${text}\n\n${lines.join('\n')}` : text;
}
