// Hooks run git on every prompt, and loading execa would add 8 ms to each. So this folder uses Node's own API.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { hasCode, ProblemError } from '#contracts/errors';

const OUTPUT_BYTES = 512 * 2 ** 20;

/** Returns git's output, or null if there is no git, no repository or no commit yet. */
export async function git(folder: string, ...args: string[]): Promise<string | null> {
  try {
    const { stdout } = await promisify(execFile)('git', args, {
      cwd: folder,
      maxBuffer: OUTPUT_BYTES,
      env: { ...process.env, LC_ALL: 'C' },
    });
    return stdout;
  } catch (error) {
    const errorText = error instanceof Error && 'stderr' in error ? String(error.stderr).trim() : '';
    if (hasCode(error, 'ENOENT') || !errorText || /not a git repository|must be run in a work tree/.test(errorText))
      return null;
    // If a repository that git refuses were treated as a plain folder, its memories would go to the wrong project.
    throw new ProblemError('invalid_input', `git cannot read ${folder}: ${errorText}`);
  }
}

export async function rootOf(folder: string): Promise<string | null> {
  return (await git(folder, 'rev-parse', '--show-toplevel'))?.replace(/\n$/, '') ?? null;
}

export async function headOf(folder: string): Promise<string | null> {
  return (await git(folder, 'rev-parse', '--quiet', '--verify', 'HEAD'))?.trim() ?? null;
}
