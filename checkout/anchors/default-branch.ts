import type { CheckedCommit } from '#contracts';
import type { Checkout } from './trees.ts';

const USUAL_NAMES = ['main', 'master', 'trunk', 'develop'];

export interface DefaultBranch extends CheckedCommit {
  name: string;
  /** True if there is no remote, so that no other clone can be ahead of this one. */
  isOnlyCopy: boolean;
  /** True if this is a local branch, used because the remote's has never been pushed or fetched. */
  isUnpushed: boolean;
}

/**
 * Returns the remote's default branch as last fetched, or else a local branch with a usual name. It never uses the
 * network.
 */
export async function defaultBranchOf(checkout: Checkout): Promise<DefaultBranch | null> {
  if (!checkout.isGit) return null;
  const remotes = await checkout.list('remote');
  const remote = remotes.includes('origin') ? 'origin' : remotes[0];
  const candidates = [
    ...(remote ? ['HEAD', ...USUAL_NAMES].map((name) => `refs/remotes/${remote}/${name}`) : []),
    ...USUAL_NAMES.map((name) => `refs/heads/${name}`),
  ];
  const format = '--format=%(refname) %(objectname) %(committerdate:unix) %(symref)';
  const found = (await checkout.list('for-each-ref', format, ...candidates)).map((line) => line.split(' '));
  const [ref, commit, seconds, target] = candidates.flatMap((name) => found.find(([ref]) => ref === name) ?? []);
  if (!ref || !commit) return null;
  return {
    name: (target || ref).replace(/^refs\/\w+\//, ''),
    commit,
    committedAt: new Date(Number(seconds) * 1000).toISOString(),
    isOnlyCopy: !remote,
    isUnpushed: !!remote && ref.startsWith('refs/heads/'),
  };
}

/** Returns the default branch only if the team can see it: it is pushed, or there is no remote. */
export async function publishedBranchOf(checkout: Checkout): Promise<DefaultBranch | null> {
  const branch = await defaultBranchOf(checkout);
  return branch?.isUnpushed ? null : branch;
}

/** Returns undefined if this clone has no common ancestor of the two commits. */
export async function mergeBase(checkout: Checkout, a: string, b: string): Promise<string | undefined> {
  return a === b ? a : (await checkout.list('merge-base', a, b))[0];
}

/** Returns true if the server has already been told of a later commit of the branch than this clone has. */
export async function isBehind(
  checkout: Checkout,
  branch: DefaultBranch,
  checked: CheckedCommit | null,
): Promise<boolean> {
  if (!checked || checked.commit === branch.commit || branch.isOnlyCopy) return false;
  if (!(await checkout.at(checked.commit))) return branch.committedAt <= checked.committedAt;
  const base = await mergeBase(checkout, checked.commit, branch.commit);
  // After a forced push, or in a shallow clone, neither commit may descend from the other. Then their dates decide.
  return base === branch.commit || (base !== checked.commit && branch.committedAt < checked.committedAt);
}
