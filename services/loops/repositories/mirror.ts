import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { execa, type Result } from 'execa';
import { defaultBranchOf } from '#checkout/anchors/default-branch';
import { Checkout } from '#checkout/anchors/trees';
import { git } from '#checkout/git';
import { messageOf, ProblemError } from '#contracts';

const GIT_MS = 10 * 60_000;
const OUTPUT_BYTES = 512 * 2 ** 20;
const BRANCHES = 'refs/remotes/origin';
const TIP = `${BRANCHES}/HEAD`;

/** A mirror is a clone with nothing checked out. Its files are only ever read from git's objects. */
export class Mirror {
  constructor(
    readonly folder: string,
    private readonly signal?: AbortSignal,
  ) {}

  /** Returns the default branch's commit. */
  async fetch({ url, remote }: { url: string; remote: string }, token: string | undefined): Promise<string | null> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const env = gitEnvFor(url, token);
    const run = async (...args: string[]): Promise<string> => String(await this.git(args, { env })).trim();
    const fetch = (...refs: string[]) =>
      run('fetch', '--quiet', '--prune', '--no-tags', '--update-shallow', url, ...refs);
    const folder = url.startsWith('file:') ? fileURLToPath(url) : undefined;
    if (folder && !existsSync(folder))
      throw new ProblemError(
        'not_found',
        'The connected folder is gone. Name its new place with "memory repos connect FOLDER".',
      );
    try {
      await run('init', '--quiet', '--template=');
      // Anchors name a repository by its remote, never by a folder.
      await run('config', 'remote.origin.url', folder ? `https://${remote}` : url);
      await fetch(`+refs/heads/*:${BRANCHES}/*`, ...(folder ? ['+refs/remotes/*:refs/fetched/*'] : []));
      if (folder) {
        const { name, commit } = await defaultBranchIn(folder);
        if (!commit) return null;
        // A detached checkout's commit may be on no branch.
        await run('cat-file', '-e', commit).catch(() => fetch(commit));
        await run('update-ref', `${BRANCHES}/${name}`, commit);
        await run('symbolic-ref', TIP, `${BRANCHES}/${name}`);
      } else if (await run('for-each-ref', '--count=1', BRANCHES)) await run('remote', 'set-head', 'origin', '--auto');
      else return null;
      return await run('rev-parse', TIP);
    } catch (error) {
      throw new ProblemError(
        'unavailable',
        `git cannot fetch the repository: ${messageOf(error).replace(/\.$/, '')}. Check its URL and its token.`,
      );
    }
  }

  async defaultBranch(): Promise<string> {
    return String(await this.git(['symbolic-ref', TIP]))
      .trim()
      .slice(BRANCHES.length + 1);
  }

  /** This never moves an existing branch, and pushing the same commit again does nothing. */
  async pushNewBranch(
    url: string,
    token: string | undefined,
    { branch, commit }: { branch: string; commit: string },
  ): Promise<void> {
    const ref = `refs/heads/${branch}`;
    const push = ['push', '--quiet', '--no-verify', `--force-with-lease=${ref}:`, url, `${commit}:${ref}`];
    await this.git(push, { env: gitEnvFor(url, token) }).catch((error: unknown) => {
      if (/without .workflows?. (?:scope|permission)/.test(messageOf(error)))
        throw new ProblemError(
          'forbidden',
          `${branch} changes a workflow file, which GitHub takes only from a token with the "workflow" scope or the permission to write workflows. Connect the repository again with such a token, or apply the patch yourself.`,
        );
      const isRefused = /rejected|denied|could not read Username|error: 40\d/i.test(messageOf(error));
      throw new ProblemError(
        isRefused ? 'forbidden' : 'unavailable',
        `git cannot push ${branch}: ${messageOf(error)}. Check that the repository's token may write contents.`,
      );
    });
  }

  /** Returns no paths if a forced push has removed the earlier commit. */
  async changedBetween(earlier: string, later: string): Promise<string[]> {
    const listing = await git(this.folder, 'diff', '--name-only', '--no-renames', '-z', earlier, later, '--').catch(
      () => null,
    );
    return listing?.split('\0').filter(Boolean) ?? [];
  }

  /** Leaves out the paths that are not on the default branch. */
  async sizesOf(paths: string[]): Promise<{ path: string; bytes: number }[]> {
    const listing = await git(this.folder, 'ls-tree', '--long', '-z', TIP, '--', ...paths).catch(() => null);
    return Array.from((listing ?? '').matchAll(/ blob \w+ +(\d+)\t([^\0]+)/g), ([, bytes, path = '']) => ({
      path,
      bytes: Number(bytes),
    }));
  }

  /** Throws git's own error message if the command fails. */
  async git(
    args: string[],
    { env, input }: { env?: Record<string, string>; input?: Buffer | string } = {},
  ): Promise<Buffer> {
    const result = await execa('git', args, {
      cwd: this.folder,
      env: { LC_ALL: 'C', ...env },
      input: input ?? '',
      cancelSignal: this.signal,
      timeout: GIT_MS,
      maxBuffer: OUTPUT_BYTES,
      encoding: 'buffer',
      stripFinalNewline: false,
      // The library's own error would quote the command line and the output, which may be a user's code.
      reject: false,
    });
    if (!result.failed) return Buffer.from(result.stdout);
    const lines = new TextDecoder().decode(result.stderr).trim().split('\n');
    const errorLine = lines.find((line) => /^(?:fatal|error| !)/.test(line)) ?? lines.at(-1);
    throw new Error(errorLine?.slice(0, 300) || describeSilentFailure(result));
  }
}

function describeSilentFailure({ timedOut, isCanceled, code, exitCode, signal }: Result): string {
  if (timedOut) return `it took more than ${GIT_MS / 60_000} minutes`;
  if (isCanceled) return 'it was cancelled';
  if (code) return `git could not be started (${code}). Check that it is on the PATH of the loops service`;
  return `it ended with ${signal ?? `exit code ${exitCode}`}`;
}

/** Passes the token in the environment, so that it appears in no file and on no command line. */
function gitEnvFor(url: string, token: string | undefined): Record<string, string> {
  const config = Object.entries({
    'credential.helper': '',
    'protocol.allow': 'never',
    ...(url.startsWith('file:')
      ? { 'protocol.file.allow': 'always' }
      : { 'protocol.http.allow': 'always', 'protocol.https.allow': 'always' }),
    'gc.autoDetach': 'false',
    ...(token && { [`http.${url}.extraHeader`]: `Authorization: Basic ${btoa(`x-access-token:${token}`)}` }),
  });
  const env = { GIT_TERMINAL_PROMPT: '0', GIT_ASKPASS: '', GIT_CONFIG_COUNT: String(config.length) };
  for (const [index, [key, value]] of config.entries())
    Object.assign(env, { [`GIT_CONFIG_KEY_${index}`]: key, [`GIT_CONFIG_VALUE_${index}`]: value });
  return env;
}

/** Prefers the remote's default branch to whatever is checked out in the folder. */
async function defaultBranchIn(folder: string): Promise<{ name: string; commit: string }> {
  const checkout = new Checkout(folder, true);
  const branch = await defaultBranchOf(checkout);
  if (branch)
    return { name: branch.isOnlyCopy ? branch.name : branch.name.replace(/^[^/]*\//, ''), commit: branch.commit };
  const [commit = '', name = ''] = await checkout.list('rev-parse', 'HEAD', '--abbrev-ref', 'HEAD');
  return { name: name === 'HEAD' ? 'main' : name, commit };
}
