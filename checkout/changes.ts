import { devNull } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import type { CheckoutState, FileChange } from '#contracts';
import { WORKSPACE_LIMITS } from '#contracts/workspaces';
import { readPatch, type PatchedFile } from './changes-patch.ts';
import { git, headOf } from './git.ts';

const USUAL_DEFAULT_BRANCHES = ['main', 'master', 'trunk', 'develop'];
const COMMITS_READ = 1000;

/** Takes no lock, which would fail a git command of the agent's own. */
const read = async (root: string, ...args: string[]): Promise<string> =>
  (await git(root, '--no-optional-locks', '-c', 'core.quotePath=false', ...args)) ?? '';
const readLine = async (root: string, ...args: string[]): Promise<string> =>
  (await read(root, ...args)).replace(/\n$/, '');

/** All that a worktree has changed since it left the default branch, committed or not. */
export async function readCheckout(root: string): Promise<CheckoutState> {
  const [headCommit, headRef, commonFolder, { tracked, untracked }] = await Promise.all([
    headOf(root),
    readLine(root, 'symbolic-ref', '--quiet', 'HEAD'),
    readLine(root, 'rev-parse', '--git-common-dir'),
    dirtyFilesOf(root),
  ]);
  const [baseCommit, unpushed] = await Promise.all([
    headCommit && baseOf(root, headCommit, headRef),
    headCommit && read(root, 'rev-list', '--max-count=1', headCommit, '--not', '--remotes', '--'),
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
  // Untracked files come last, so that a folder that nobody thought to ignore crowds out nothing else.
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
    branch: headRef.replace(/^refs\/heads\//, '') || null,
    headCommit,
    baseCommit,
    pushed: unpushed === '',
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

async function dirtyFilesOf(root: string): Promise<{ tracked: Set<string>; untracked: string[] }> {
  const options = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
  // A folder is listed only if it is a checkout of its own, such as a worktree kept inside this one.
  const entries = (await read(root, 'status', ...options)).split('\0').filter((entry) => entry && !entry.endsWith('/'));
  const pathsOf = (isUntracked: boolean): string[] =>
    entries.filter((entry) => entry.startsWith('??') === isUntracked).map((entry) => entry.slice(3));
  return { tracked: new Set(pathsOf(false)), untracked: pathsOf(true) };
}

/** The newest commit that the default branch has too, here or on a remote. On that branch itself, what was pushed. */
async function baseOf(root: string, head: string, headRef: string): Promise<string> {
  const listing = await read(root, 'for-each-ref', '--format=%(refname) %(symref)', 'refs/heads', 'refs/remotes');
  const refs = listing.split('\n').map((line) => line.split(' ', 1)[0] ?? '');
  const branchOf = (ref: string): string => ref.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, '');
  const declared = /^refs\/remotes\/origin\/HEAD (.+)$/m.exec(listing)?.[1];
  const name = declared
    ? branchOf(declared)
    : USUAL_DEFAULT_BRANCHES.find((usual) => refs.some((ref) => branchOf(ref) === usual));
  const tips = refs.filter((ref) => branchOf(ref) === name && ref !== headRef);
  return (tips.length && (await readLine(root, 'merge-base', head, ...tips))) || head;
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

/** By plumbing, which the user's settings for diffs do not reach. Git takes a file over the threshold for binary. */
async function patchAgainst(root: string, base: string | null): Promise<PatchedFile[]> {
  const tree = base ?? (await readLine(root, 'hash-object', '-t', 'tree', devNull));
  const options = ['--unified=0', '--find-renames', '--full-index', '--no-prefix', '--ignore-submodules=dirty'];
  return readPatch(await read(root, '-c', 'core.bigFileThreshold=512k', 'diff-index', ...options, tree, '--'));
}
