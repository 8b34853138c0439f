import { constants, createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, open, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { hasCode, RUNNER_NOTES_FILE, type RunnerJob } from '#contracts';

const PREFIX = 'team-memory-draft-';

/** The clone is `repository/`. The task and the patch lie beside it, so that they are not part of the change. */
export const filesIn = (folder: string) => ({
  clone: join(folder, 'repository'),
  task: join(folder, 'task.md'),
  patch: join(folder, 'change.patch'),
  notes: join(folder, 'repository', RUNNER_NOTES_FILE),
});

/** Checks out one commit on a new branch, with no remote to push to. */
export const CHECK_OUT = `git init --quiet --template= && git index-pack --stdin < ../files.pack >/dev/null &&
  echo "$MEMORY_DRAFT_COMMIT" > .git/shallow && git checkout --quiet -b "$MEMORY_DRAFT_BRANCH" "$MEMORY_DRAFT_COMMIT" &&
  git config user.name team-memory && git config user.email team-memory@localhost`;

/** The patch holds all changes since the starting commit, whether or not the agent has committed them. */
export const WRITE_PATCH = `git add --all && git diff-index --cached --patch --binary --no-renames "$MEMORY_DRAFT_COMMIT" -- . ':!${RUNNER_NOTES_FILE}' > ../change.patch`;

/**
 * Returns only the size if the patch is too large, and undefined if it is not a plain file. This process is not
 * confined, so it must not follow a link that the agent has left.
 */
export async function readPatch(
  folder: string,
  maxBytes: number,
): Promise<{ size: number; patch?: Buffer } | undefined> {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;
  const file = await open(filesIn(folder).patch, O_RDONLY | O_NOFOLLOW | O_NONBLOCK).catch((error: unknown) => {
    if (!hasCode(error, 'ELOOP') && !hasCode(error, 'ENOENT')) throw error;
  });
  if (!file) return undefined;
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return undefined;
    return stats.size > maxBytes ? { size: stats.size } : { size: stats.size, patch: await file.readFile() };
  } finally {
    await file.close();
  }
}

export async function inDisposableFolder<Result>(
  job: RunnerJob,
  pack: AsyncIterable<Buffer>,
  work: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), `${PREFIX}${process.pid}-`)));
  try {
    await mkdir(filesIn(folder).clone);
    await writeFile(filesIn(folder).task, job.task);
    await pipeline(pack, createWriteStream(join(folder, 'files.pack')));
    return await work(folder);
  } finally {
    await remove(folder);
  }
}

/** Removes the folders of a runner that was killed. In a container, its successor has the same process id. */
export async function removeAbandoned(): Promise<void> {
  for (const name of await readdir(tmpdir())) {
    const pid = name.startsWith(PREFIX) && parseInt(name.slice(PREFIX.length));
    if (pid && (pid === process.pid || hasEnded(pid))) await remove(join(tmpdir(), name));
  }
}

/** A failure is ignored, so that a finished job does not lose its result. The next start tries again. */
const remove = (folder: string): Promise<void> =>
  rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => undefined);

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'ESRCH');
  }
}
