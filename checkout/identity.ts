import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { normaliseRemote, releasedSpelling } from '#contracts/remotes';
import { sha256 } from '#contracts/sha256';
import { git, rootOf } from './git.ts';
import { withoutSshAlias } from './ssh-alias.ts';

/**
 * The record lies in git's own folder, so that worktrees share it, it moves with the checkout, and clones do not get
 * it.
 */
export const RECORD_FILE = 'team-memory.json';

export interface CheckoutRecord {
  /** The remote name that decides the checkout's project. */
  remote?: string;
  /** The name that the checkout had while it had no remote. */
  localName?: string;
  /** The upstream that the user has already decided whether to join. */
  decidedUpstream?: string;
}

export interface Identity {
  gitFolder: string;
  record: CheckoutRecord;
  /** The normalised name of `origin` or else of the first remote, if there is any. */
  origin?: string;
  /** The same name as release 0.1.0 spelt it. */
  releasedOrigin?: string;
  upstream?: string;
  /** The normalised names of all the remotes. */
  remotes: string[];
}

/** Returns null outside git. */
export async function identityOf(folder: string): Promise<Identity | null> {
  const [listing, gitFolder] = await Promise.all([git(folder, 'remote', '-v'), gitFolderOf(folder)]);
  if (listing === null) return null;
  const remotes = await Promise.all(
    Array.from(listing.matchAll(/^(\S+)\t(.+) \(fetch\)/gm), async ([, label, url = '']) => {
      if (/^(?!file:\/\/)[^/\\]{2,}:/.test(url))
        return {
          label,
          name: normaliseRemote(await withoutSshAlias(url)),
          released: releasedSpelling(url.replace(/^(?=[^/@]+:\d)/, 'git@')),
        };
      const path = url.startsWith('file://') ? fileURLToPath(url) : resolve((await rootOf(folder)) ?? folder, url);
      const name = recordIn(path.endsWith('.git') ? path : join(path, '.git')).localName ?? localRemote(path);
      return { label, name, released: name };
    }),
  );
  const origin = remotes.find(({ label }) => label === 'origin') ?? remotes[0];
  return {
    gitFolder,
    record: recordIn(gitFolder),
    origin: origin?.name,
    releasedOrigin: origin?.released,
    upstream: remotes.find(({ label }) => label === 'upstream')?.name,
    remotes: remotes.map(({ name }) => name),
  };
}

/**
 * Returns the name that every clone, worktree and subfolder of a repository shares, or null outside git. A checkout
 * keeps this name when its remote changes.
 */
export async function remoteOf(folder: string): Promise<string | null> {
  const identity = await identityOf(folder);
  return identity && (identity.record.remote ?? identity.origin ?? localRemote(identity.gitFolder));
}

/** Returns the name of a repository without a remote, which comes from the path where it was first used. */
export async function remoteByPath(folder: string): Promise<string> {
  const gitFolder = await gitFolderOf(folder);
  return recordIn(gitFolder).localName ?? localRemote(gitFolder);
}

/** Makes a remote name from a path. The path is hashed, so that the server does not learn it. */
export function localRemote(path: string, salt = ''): string {
  const repository = (existsSync(path) ? realpathSync(path) : path).replace(/[\\/]?\.git$/, '');
  return normaliseRemote(
    `local/${sha256(repository + salt).slice(0, 8)}/${basename(repository).replace(/\p{C}/gu, '') || 'root'}`,
  );
}

async function gitFolderOf(folder: string): Promise<string> {
  return resolve(folder, (await git(folder, 'rev-parse', '--git-common-dir'))?.replace(/\n$/, '') ?? '');
}

function recordIn(gitFolder: string): CheckoutRecord {
  try {
    const fields = Object.entries(JSON.parse(readFileSync(join(gitFolder, RECORD_FILE), 'utf8')) as object);
    return Object.fromEntries(fields.filter(([, value]) => typeof value === 'string'));
  } catch {
    // Without a record, the remote decides.
    return {};
  }
}
