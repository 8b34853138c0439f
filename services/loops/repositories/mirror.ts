import { execFile } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import { promisify } from 'node:util';
import { git } from '#checkout/git';
import { ProblemError } from '#contracts';

const FETCH_MS = 10 * 60_000;
const TIP = 'refs/remotes/origin/HEAD';

/** A clone with nothing checked out: a repository's files are only ever read from git's objects. */
export class Mirror {
  constructor(readonly folder: string) {}

  /** Gives the default branch's commit. The token goes by the environment, so that it is in no file and no command line. */
  async fetch(url: string, token: string | undefined, signal: AbortSignal): Promise<string | null> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const config = Object.entries({
      'credential.helper': '',
      'protocol.allow': 'never',
      'protocol.http.allow': 'always',
      'protocol.https.allow': 'always',
      'gc.autoDetach': 'false',
      ...(token && { [`http.${url}.extraHeader`]: `Authorization: Basic ${btoa(`x-access-token:${token}`)}` }),
    });
    const env: NodeJS.ProcessEnv = {
      ...process.env,
      LC_ALL: 'C',
      GIT_TERMINAL_PROMPT: '0',
      GIT_ASKPASS: '',
      GIT_CONFIG_COUNT: String(config.length),
    };
    for (const [index, [key, value]] of config.entries())
      Object.assign(env, { [`GIT_CONFIG_KEY_${index}`]: key, [`GIT_CONFIG_VALUE_${index}`]: value });
    const run = (...args: string[]) =>
      promisify(execFile)('git', args, { cwd: this.folder, env, signal, timeout: FETCH_MS });
    try {
      await run('init', '--quiet', '--template=');
      await run('config', 'remote.origin.url', url);
      await run('fetch', '--quiet', '--prune', '--no-tags', 'origin', '+refs/heads/*:refs/remotes/origin/*');
      if (!(await run('for-each-ref', '--count=1', 'refs/remotes')).stdout) return null;
      await run('remote', 'set-head', 'origin', '--auto');
      return (await run('rev-parse', TIP)).stdout.trim();
    } catch (error) {
      const complaint =
        error instanceof Error && 'stderr' in error ? String(error.stderr).trim().split('\n').at(-1) : '';
      throw new ProblemError(
        'unavailable',
        `git cannot fetch it: ${complaint?.slice(0, 300) || 'it took too long, or git is missing'}`,
      );
    }
  }

  /** Empty if a forced push has taken the earlier commit away. */
  async changedBetween(earlier: string, later: string): Promise<string[]> {
    const listing = await git(this.folder, 'diff', '--name-only', '--no-renames', '-z', earlier, later, '--').catch(
      () => null,
    );
    return listing?.split('\0').filter(Boolean) ?? [];
  }

  /** In bytes, of those that are on the default branch. */
  async sizesOf(paths: string[]): Promise<{ path: string; bytes: number }[]> {
    const listing = await git(this.folder, 'ls-tree', '--long', '-z', TIP, '--', ...paths).catch(() => null);
    return Array.from((listing ?? '').matchAll(/ blob \w+ +(\d+)\t([^\0]+)/g), ([, bytes, path = '']) => ({
      path,
      bytes: Number(bytes),
    }));
  }
}
