import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { remoteOf } from '#checkout/identity';
import type { Client } from '#contracts/client';
import type { LOOP_SCOPES } from '#contracts/loops';
import { usageError } from '../exit-codes.ts';
import type { Session } from '../session.ts';

export interface ScopeOptions {
  repoRoot?: string;
  scopeType?: (typeof LOOP_SCOPES)[number];
  scopeId?: string;
  reason?: string;
}

export interface ListOptions {
  loopId?: string;
  runId?: string;
  status?: string;
  limit?: number;
  cursor?: string;
}

/** Returns the client, with the project and repository that the options name. */
export async function openScope(
  session: Session,
  { repoRoot, scopeType, scopeId }: ScopeOptions,
): Promise<{ client: Client; project: string; repository?: string }> {
  let repository = scopeType === 'repository' ? scopeId : undefined;
  if (!repository && (repoRoot !== undefined || scopeType === 'repository')) {
    const folder = resolve(repoRoot ?? '.');
    repository = (existsSync(folder) && (await remoteOf(folder))) || undefined;
    if (!repository) throw usageError(`${folder} is not a git checkout. Give one with --repo-root.`);
  }
  const named = scopeId && (scopeType ?? 'project') === 'project' ? scopeId : undefined;
  const project = named ?? (await session.project(resolve(repoRoot ?? '.')));
  return { client: await session.client(), project, repository };
}
