import { existsSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join, relative, sep } from 'node:path';
import type { WorkspacePlace } from '#contracts';
import { DEFAULT_PROJECT, referenceToRemote } from '#contracts/project-reference';
import { repositories } from '../agents/repositories.ts';
import type { SessionNotes } from './session-notes.ts';

/** Where an event takes place. */
export interface Site {
  project: string;
  /** Null outside git. */
  place: WorkspacePlace | null;
  watched: boolean;
}

/** Git is asked once for each worktree of a session, since starting it would double a hook's cost. */
export async function siteOf(
  root: string | null,
  sessionId: string,
  notes: SessionNotes,
  named?: string,
): Promise<Site> {
  let repository = root && notes.get(`remote ${root}`);
  if (root && !repository) {
    repository = await (await import('#checkout/identity')).remoteOf(root);
    if (repository) notes.set(`remote ${root}`, repository);
  }
  if (!root || !repository) return { project: named ?? DEFAULT_PROJECT, place: null, watched: false };
  const settings = repositories()[repository];
  return {
    project: named ?? settings?.project ?? referenceToRemote(repository),
    place: { repository, hostname: hostname(), worktreePath: root, agentSessionId: sessionId },
    watched: !!settings?.watched,
  };
}

/** The worktree around a file or folder, which need not exist yet, and its path from there. */
export function locate(given: string): { root: string; path: string } | undefined {
  const real = realPathOf(given);
  for (let root = real; ; root = dirname(root)) {
    if (existsSync(join(root, '.git'))) return { root, path: relative(root, real).replaceAll(sep, '/') };
    if (root === dirname(root)) return undefined;
  }
}

function realPathOf(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return path === dirname(path) ? path : join(realPathOf(dirname(path)), basename(path));
}
