import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { describeBytes, messageOf, ProblemError } from '#contracts';
import type { Mirror } from '../repositories/mirror.ts';
import type { ChangedFile } from './judge.ts';

const MAX_FILES = 200;
const PACK_BYTES = 256 * 2 ** 20;

const refusal = (cause: string): ProblemError =>
  new ProblemError(
    'invalid_input',
    `The runner's patch was thrown away: ${cause}. Replay the run, or make the change by hand.`,
  );

/** Returns a git pack of one commit's files, without history. */
export async function packOf(mirror: Mirror, commit: string): Promise<Buffer> {
  const objects = await mirror.git(['rev-list', '--objects', '--no-walk', commit, '--']).catch(() => {
    throw new ProblemError('not_found', 'The approved commit is no longer in the repository. Run the loop again.');
  });
  const bytes = await mirror.git(['rev-list', '--objects', '--no-walk', '--disk-usage', commit, '--']);
  if (Number(String(bytes)) > PACK_BYTES)
    throw new ProblemError(
      'too_large',
      `The repository's files are over ${describeBytes(PACK_BYTES)} when packed, which is the runner's limit. Run the agent in a checkout of your own.`,
    );
  return mirror.git(['pack-objects', '--quiet', '--stdout'], { input: objects });
}

/**
 * Commits a patch using only git's objects, so that none of it is written to disk as a file. The same input produces
 * the same commit.
 */
export async function commitPatch(
  mirror: Mirror,
  patch: Buffer,
  { base, message, at }: { base: string; message: string; at: string },
): Promise<string> {
  const index = join(mirror.folder, '.git', `draft-${randomUUID()}`);
  const identity = {
    NAME: 'team-memory',
    EMAIL: 'team-memory@localhost',
    DATE: `${Math.floor(Date.parse(at) / 1000)} +0000`,
  };
  const env: Record<string, string> = { GIT_INDEX_FILE: index };
  for (const role of ['AUTHOR', 'COMMITTER'])
    for (const [field, value] of Object.entries(identity)) env[`GIT_${role}_${field}`] = value;
  try {
    await mirror.git(['read-tree', base], { env });
    await mirror.git(['apply', '--cached', '--whitespace=nowarn'], { env, input: patch }).catch((error: unknown) => {
      throw refusal(messageOf(error));
    });
    const tree = String(await mirror.git(['write-tree'], { env })).trim();
    return String(await mirror.git(['commit-tree', '--no-gpg-sign', '-p', base, tree], { env, input: message })).trim();
  } finally {
    await rm(index, { force: true });
  }
}

/** Reads from git what the commit changes, because the runner's own report of its content and size is not trusted. */
export async function changesOf(
  mirror: Mirror,
  commit: string,
  maxBytes: number,
): Promise<{ files: ChangedFile[]; diff: string }> {
  const compare = async (options: string[], ...paths: string[]): Promise<string> =>
    String(
      await mirror.git([
        '--literal-pathspecs',
        'diff-tree',
        '-r',
        '--no-renames',
        ...options,
        `${commit}^`,
        commit,
        '--',
        ...paths,
      ]),
    );
  const entries = [...(await compare(['--raw', '-z'])).matchAll(/:\d+ (\d+) [^\0]*\0([^\0]*)\0/g)];
  if (entries.length > MAX_FILES) throw refusal(`it changes more than ${MAX_FILES} files`);
  const files: ChangedFile[] = [];
  let diff = '';
  for (const [, mode = '', path = ''] of entries) {
    // git would find no file under the wrongly decoded name, so the file's lines would go unchecked.
    if (path.includes('\uFFFD')) throw refusal(`the name ${path} is not UTF-8`);
    const section = await compare(['--patch'], path);
    const hunks = section.indexOf('\n@@ ');
    const isBinary = hunks < 0 && section.includes('\nBinary files ');
    files.push({ path, mode, lines: isBinary ? null : hunks < 0 ? [] : section.slice(hunks).split('\n') });
    if ((diff += section).length > maxBytes) throw refusal(`its diff is over ${describeBytes(maxBytes)}`);
  }
  return { files, diff: diff.replaceAll('\0', '') };
}
