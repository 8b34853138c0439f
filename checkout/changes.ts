import { devNull } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import type { CheckoutState, FileChange } from '#contracts';
import { WORKSPACE_LIMITS } from '#contracts/limits';
import { readPatch, type PatchedFile } from './changes-patch.ts';
import { git } from './git.ts';

const USUAL_DEFAULT_BRANCHES = ['main', 'master', 'trunk', 'develop'];
const COMMITS_READ = 1000;

interface Ref {
  name: string;
  commit: string;
  /** The ref that a symbolic ref points to. */
  target?: string;
}

/** Git must take no lock here, since that could make one of the agent's own git commands fail. */
const read = async (root: string, ...args: string[]): Promise<string> =>
  (await git(root, '--no-optional-locks', '-c', 'core.quotePath=false', ...args)) ?? '';
const readLine = async (root: string, ...args: string[]): Promise<string> =>
  (await read(root, ...args)).replace(/\n$/, '');

/** Reads all that a worktree has changed since it left the default branch, whether committed or not. */
export async function readCheckout(root: string): Promise<CheckoutState> {
  const [{ headCommit, branch, tracked, untracked }, refs, commonFolder] = await Promise.all([
    statusOf(root),
    refsOf(root),
    readLine(root, 'rev-parse', '--git-common-dir'),
  ]);
  const [baseCommit, pushed] = await Promise.all([
    headCommit && baseOf(root, headCommit, branch, refs),
    !!headCommit && isPushed(root, headCommit, refs),
  ]);
  const commits =
    baseCommit === headCommit ? new Map<string, string[]>() : await commitsByFile(root, `${baseCommit}..${headCommit}`);
  const dirty = new Set([...tracked, ...untracked]);

  const changed = new Set([...tracked, ...commits.keys()]);
  const isTooMany = changed.size > WORKSPACE_LIMITS.files;
  const patched = changed.size === 0 || isTooMany ? [] : await patchAgainst(root, baseCommit);
  const covered = new Set(patched.flatMap(({ path, renamedFrom }) => [path, renamedFrom]));
  const byName = (paths: Iterable<string>, kind: PatchedFile['kind']): PatchedFile[] =>
    [...paths].filter((path) => !covered.has(path)).map((path) => ({ path, kind, baseBlob: null, ranges: null }));
  // Untracked files come last, so that a large folder that nobody has ignored cannot push real changes past the limit.
  const files = [
    ...patched,
    ...byName(isTooMany ? changed : tracked, 'modified'),
    ...byName(
      untracked.filter((path) => !tracked.has(path)),
      'added',
    ),
  ];

  const gitFolder = resolve(root, commonFolder);
  return {
    repoRoot: basename(gitFolder) === '.git' ? dirname(gitFolder) : gitFolder,
    branch,
    headCommit,
    baseCommit,
    pushed,
    dirtyFiles: [...dirty].slice(0, WORKSPACE_LIMITS.files),
    dirtyCount: dirty.size,
    changes: files.slice(0, WORKSPACE_LIMITS.files).map((file): FileChange => ({
      ...file,
      dirty: dirty.has(file.path),
      commits: (commits.get(file.path) ?? commits.get(file.renamedFrom ?? '') ?? []).slice(0, WORKSPACE_LIMITS.commits),
    })),
    changeCount: files.length,
  };
}

async function statusOf(root: string) {
  const options = ['--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames', '--untracked-files=all'];
  // A folder is listed only if it is a checkout of its own, such as a worktree kept inside this one.
  const entries = (await read(root, 'status', ...options, '--ignore-submodules=dirty'))
    .split('\0')
    .filter((entry) => !entry.endsWith('/'));
  const after = (start: RegExp): string[] => entries.filter((it) => start.test(it)).map((it) => it.replace(start, ''));
  return {
    headCommit: after(/^# branch\.oid (?!\(initial\))/)[0] ?? null,
    branch: after(/^# branch\.head (?!\(detached\)$)/)[0] ?? null,
    tracked: new Set(after(/^(?:1(?: \S+){7}|u(?: \S+){9}) /)),
    untracked: after(/^\? /),
  };
}

async function refsOf(root: string): Promise<Ref[]> {
  const format = '--format=%(refname) %(objectname) %(symref)';
  const lines = (await read(root, 'for-each-ref', format, 'refs/heads', 'refs/remotes')).split('\n').filter(Boolean);
  return lines.map((line) => line.split(' ')).map(([name = '', commit = '', target]) => ({ name, commit, target }));
}

/**
 * Returns the merge base with the default branch, local or remote. On that branch itself, it is the last pushed commit.
 */
async function baseOf(root: string, head: string, branch: string | null, refs: Ref[]): Promise<string> {
  const branchOf = (ref: string): string => ref.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, '');
  const declared = refs.find(({ name }) => name === 'refs/remotes/origin/HEAD')?.target;
  const defaultBranch = declared
    ? branchOf(declared)
    : USUAL_DEFAULT_BRANCHES.find((usual) => refs.some(({ name }) => branchOf(name) === usual));
  const tips = refs
    .filter(({ name }) => branchOf(name) === defaultBranch && name !== `refs/heads/${branch}`)
    .map(({ commit }) => commit);
  if (tips.length === 0 || tips.includes(head)) return head;
  return (await readLine(root, 'merge-base', head, ...tips)) || head;
}

async function isPushed(root: string, head: string, refs: Ref[]): Promise<boolean> {
  const remote = refs.filter(({ name }) => name.startsWith('refs/remotes/'));
  if (remote.length === 0) return false;
  if (remote.some(({ commit }) => commit === head)) return true;
  return (await read(root, 'rev-list', '--max-count=1', head, '--not', '--remotes', '--')) === '';
}

async function commitsByFile(root: string, range: string): Promise<Map<string, string[]>> {
  const options = ['-z', '--raw', '--no-renames', '--no-show-signature', '--format=%H', `--max-count=${COMMITS_READ}`];
  const fields = (await read(root, 'log', ...options, range, '--')).split('\0');
  const commits = new Map<string, string[]>();
  let commit = '';
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index]!.trim();
    if (field.startsWith(':')) {
      const path = fields[++index] ?? '';
      commits
        .set(path, commits.get(path) ?? [])
        .get(path)
        ?.push(commit);
    } else commit = field.slice(0, 12);
  }
  return commits;
}

/** `diff-index` ignores the user's diff settings. Git treats a file over the threshold as binary. */
async function patchAgainst(root: string, base: string | null): Promise<PatchedFile[]> {
  const tree = base ?? (await readLine(root, 'hash-object', '-t', 'tree', devNull));
  const options = ['--unified=0', '--find-renames', '--full-index', '--no-prefix', '--ignore-submodules=dirty'];
  return readPatch(await read(root, '-c', 'core.bigFileThreshold=512k', 'diff-index', ...options, tree, '--'));
}
