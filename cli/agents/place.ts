import { hostname } from 'node:os';
import { rootOf } from '#checkout/git';
import { remoteOf } from '#checkout/identity';
import type { WorkspacePlace } from '#contracts';

/**
 * Agents set these for the commands that they run. Codex comes first, since it inherits Claude Code's when started from
 * there.
 */
const SESSION_VARIABLES = [
  ['CODEX_THREAD_ID', 'codex'],
  ['CODEX_SESSION_ID', 'codex'],
  ['CLAUDE_CODE_SESSION_ID', 'claude'],
  ['CLAUDE_SESSION_ID', 'claude'],
] as const;

export function sessionInEnvironment(): { sessionId: string; agentCli: string } | undefined {
  for (const [variable, agentCli] of SESSION_VARIABLES) {
    const sessionId = process.env[variable]?.trim();
    if (sessionId) return { sessionId, agentCli };
  }
}

/** Returns null outside git. */
export async function placeOf(folder: string, sessionId?: string): Promise<WorkspacePlace | null> {
  const [worktreePath, repository] = await Promise.all([rootOf(folder), remoteOf(folder)]);
  if (!worktreePath || !repository) return null;
  return { repository, hostname: hostname(), worktreePath, agentSessionId: sessionId ?? null };
}
