import { describeRanges, Overlap, type FileChange, type LineRange } from '#contracts';
import type { WorkspaceRecord } from './lifecycle.ts';

type Verdict = Omit<Overlap, 'path'>;

const BY_SEVERITY = Overlap.shape.lines.options;

export const namesOf = ({ path, renamedFrom }: Pick<FileChange, 'path' | 'renamedFrom'>): string[] =>
  renamedFrom ? [renamedFrom, path] : [path];

/** Returns the changes that git showed at the last heartbeat, with the edits that the agent has announced. */
export function changesOf({ changes, dirtyFiles, edits, checkoutReadAt }: WorkspaceRecord): FileChange[] {
  const unread = new Set(edits.filter(({ at }) => at > checkoutReadAt).map(({ path }) => path));
  const known = new Set(changes.flatMap(namesOf));
  const byName = [...new Set([...dirtyFiles, ...edits.map(({ path }) => path)])].filter((path) => !known.has(path));
  return [
    ...changes.map((change) => (unread.has(change.path) ? { ...change, dirty: true } : change)),
    ...byName.map((path): FileChange => ({
      path,
      kind: 'modified',
      dirty: true,
      commits: [],
      baseBlob: null,
      ranges: null,
    })),
  ];
}

export type ChangesByName = Map<string, FileChange>;

export function indexByPath(changes: FileChange[]): ChangesByName {
  return new Map(changes.flatMap((change) => namesOf(change).map((name) => [name, change])));
}

/** A branch that is stacked on another contains that one's commits, so their changes do not conflict. */
export function isInherited(change: FileChange, stacked: FileChange | undefined): boolean {
  return !change.dirty && !!stacked?.commits.includes(change.commits[0] ?? '');
}

/** Returns the files that both sides change, the most severe overlap first. */
export function overlapsOf(ours: ChangesByName, theirs: ChangesByName): Overlap[] {
  const overlaps: Overlap[] = [];
  for (const [path, a] of ours) {
    const b = theirs.get(path);
    if (!b || isInherited(a, b) || isInherited(b, a)) continue;
    const isSecondName = a.renamedFrom !== undefined && a.renamedFrom === b.renamedFrom && path !== a.renamedFrom;
    if (!isSecondName) overlaps.push({ path, ...compare(a, b) });
  }
  const severity = ({ lines }: Overlap): number => BY_SEVERITY.indexOf(lines);
  return overlaps.sort((a, b) => severity(a) - severity(b) || (a.path < b.path ? -1 : 1));
}

function compare(a: FileChange, b: FileChange): Verdict {
  const verdict = compareWithBase(a, b);
  // Both sides' ranges include those of their shared commits, so they would always seem to overlap.
  return verdict.lines === 'same' && a.commits.some((commit) => b.commits.includes(commit))
    ? { lines: 'unknown', detail: 'lines cannot be compared, as both build on the same unmerged commits' }
    : verdict;
}

function compareWithBase(a: FileChange, b: FileChange): Verdict {
  const origins = [a, b].map(({ kind, path, renamedFrom }) => (kind === 'added' ? null : (renamedFrom ?? path)));
  if (a.kind === 'deleted' && b.kind === 'deleted') return { lines: 'same', detail: 'both delete it' };
  if (a.kind === 'deleted' || b.kind === 'deleted') return { lines: 'same', detail: 'one deletes it' };
  if (a.kind === 'added' && b.kind === 'added') return { lines: 'same', detail: 'both add it' };
  if (origins[0] !== origins[1]) return { lines: 'unknown', detail: 'lines cannot be compared, as it is new to one' };
  if (a.renamedFrom && b.renamedFrom && a.path !== b.path)
    return { lines: 'same', detail: 'they give it different names' };
  if (!a.ranges || !b.ranges) return { lines: 'unknown', detail: 'which lines is not known' };
  if (!a.ranges.length || !b.ranges.length)
    return { lines: 'different', detail: 'different lines: one changes only its name or mode' };
  if (!a.baseBlob || a.baseBlob !== b.baseBlob)
    return { lines: 'unknown', detail: 'lines cannot be compared, as they start from different versions of it' };

  const [ours, theirs] = [touchingRanges(a.ranges, b.ranges), touchingRanges(b.ranges, a.ranges)];
  return ours.length
    ? { lines: 'same', detail: `same lines: ${describeRanges(ours)} against ${describeRanges(theirs)}` }
    : {
        lines: 'different',
        detail: `different lines: ${describeRanges(a.ranges)} against ${describeRanges(b.ranges)}`,
      };
}

/** Git merges two changes only if an unchanged line lies between them. */
function touchingRanges(ranges: LineRange[], others: LineRange[]): LineRange[] {
  return ranges.filter(({ from, to }) => others.some((other) => from <= other.to + 1 && other.from <= to + 1));
}
