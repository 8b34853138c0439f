import { existsSync, realpathSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { normaliseRemote } from '#contracts/project-reference';
import { sha256 } from '#contracts/sha256';
import { git, rootOf } from './git.ts';

/** The same for every clone, worktree and subfolder of a repository. Null outside git. */
export async function remoteOf(folder: string): Promise<string | null> {
  const listing = await git(folder, 'remote', '-v');
  if (listing === null) return null;
  const remotes = [...listing.matchAll(/^(\S+)\t(.+) \(fetch\)/gm)];
  const url = (remotes.find(([, name]) => name === 'origin') ?? remotes[0])?.[2];
  if (url === undefined) return remoteByPath(folder);
  if (url.startsWith('file://')) return localRemote(fileURLToPath(url));
  const isOnAHost = /^[^/\\]{2,}:/.test(url);
  return isOnAHost ? normaliseRemote(url) : localRemote(resolve((await rootOf(folder)) ?? folder, url));
}

/** What names a repository for as long as it has no remote: its main worktree. */
export async function remoteByPath(folder: string): Promise<string> {
  const commonFolder = await git(folder, 'rev-parse', '--git-common-dir');
  return localRemote(resolve(folder, commonFolder?.replace(/\n$/, '') ?? ''));
}

/** Stands in for a remote where there is only a path, without telling the server that path. */
export function localRemote(path: string): string {
  const repository = (existsSync(path) ? realpathSync(path) : path).replace(/[\\/]?\.git$/, '');
  return normaliseRemote(
    `local/${sha256(repository).slice(0, 8)}/${basename(repository).replace(/\p{C}/gu, '') || 'root'}`,
  );
}
