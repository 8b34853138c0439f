import type { Coworker, LineRange, Workspace } from './schemas/workspace.ts';
import { truncate, listed } from './text.ts';

/** Quotes a name that could be misread in a sentence, or could break its line. */
export function quotedName(name: string): string {
  return /[\s,"\p{Cc}]/u.test(name) ? JSON.stringify(name) : name;
}

/** These names are shortened, since an agent chooses them and nobody reviews them. */
const shortName = (name: string): string => quotedName(truncate(name, 80));

export function describeRanges(ranges: LineRange[]): string {
  const spans = ranges.map(({ from, to }) => (to > from ? `${from}-${to}` : String(from)));
  return `${spans.length > 1 || spans[0]?.includes('-') ? 'lines' : 'line'} ${listed(spans)}`;
}

/** Returns a text such as `claude for owner on laptop (w_1, branch tax, "Round half up")`. */
export function describeWorker(
  workspace: Pick<Workspace, 'id' | 'agentCli' | 'writerId' | 'hostname' | 'branch' | 'task'>,
): string {
  const { id, agentCli, writerId, hostname, branch, task } = workspace;
  const about = [id, branch ? `branch ${shortName(branch)}` : 'detached head', ...(task ? [JSON.stringify(task)] : [])];
  const who = `${agentCli ? `${shortName(agentCli)} for ` : ''}${quotedName(writerId)}`;
  return `${who} on ${shortName(hostname)} (${about.join(', ')})`;
}

/** Describes a coworker in one line, for an agent's context. */
export function describeCoworker(coworker: Coworker): string {
  const { files, fileCount, sameWorktree, stale, lastHeartbeatAt } = coworker;
  return [
    describeWorker(coworker),
    sameWorktree && 'works in this same worktree and',
    fileCount ? `is changing ${listed(files.map(describeFile), { total: fileCount })}.` : 'has changed no file yet.',
    stale && `It was last heard from at ${lastHeartbeatAt.slice(0, 16)}Z.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Describes all who share the caller's worktree in one line, since git cannot tell whose change is whose there. */
export function describeWorktreeMates(mates: Coworker[]): string {
  const paths = [...new Set(mates.flatMap(({ files }) => files.map(({ path }) => quotedName(path))))];
  const changed = paths.length > 0 ? `Changed so far: ${listed(paths)}.` : 'No file has been changed yet.';
  return `In this same worktree: ${listed(mates.map(describeWorker), { most: 4 })}. ${changed}`;
}

function describeFile({ path, kind, renamedFrom, dirty, ranges, sameBase }: Coworker['files'][number]): string {
  const notes = [
    renamedFrom ? `renamed from ${quotedName(renamedFrom)}` : kind !== 'modified' && kind,
    ranges?.length && describeRanges(ranges) + (sameBase ? '' : ' of its own base'),
    !dirty && 'committed, not merged',
  ].filter(Boolean);
  return quotedName(path) + (notes.length ? ` (${notes.join('; ')})` : '');
}
