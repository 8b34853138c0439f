import { isAbsolute, relative, resolve, sep } from 'node:path';
import { git, rootOf } from '#checkout/git';
import { remoteOf } from '#checkout/identity';
import { referenceToRemote } from '#contracts/project-reference';
import { repositories } from '../agents/repositories.ts';

export interface Checkout {
  remote: string;
  /** The top folder as git spells it and as the agent does. The two differ behind a symbolic link. */
  roots: string[];
}

export interface WatchedRepository {
  remote: string;
  project: string;
  since?: string;
}

export function watchedRepositories(): WatchedRepository[] {
  return Object.entries(repositories()).flatMap(([remote, settings]) =>
    settings?.watched
      ? [{ remote, project: settings.project ?? referenceToRemote(remote), since: settings.watchedSince }]
      : [],
  );
}

export async function checkoutOf(folder: string): Promise<Checkout | undefined> {
  const remote = await remoteOf(folder);
  const root = remote && (await rootOf(folder));
  if (!remote || !root) return undefined;
  const up = (await git(folder, 'rev-parse', '--show-cdup'))?.trim() ?? '';
  return { remote, roots: [...new Set([root, resolve(folder, up)])] };
}

export function pathInCheckout(path: string, { roots }: Checkout): string {
  if (!isAbsolute(path)) return path;
  const inside = roots
    .map((root) => relative(root, path))
    .find((candidate) => candidate && candidate.split(sep)[0] !== '..' && !isAbsolute(candidate));
  return inside?.replaceAll(sep, '/') ?? path;
}
