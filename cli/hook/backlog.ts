import { publishedBranchOf } from '#checkout/anchors/default-branch';
import { hasCode } from '#contracts/errors';
import type { AgentServer } from './server.ts';
import type { Worktree } from './worktrees.ts';

/**
 * Tells the server what the queue is about to deliver, so that its status does not say "all done" in between. The
 * caller queues the jobs again afterwards, since a running delivery may have finished before this announcement.
 */
export async function announceBacklog(server: AgentServer, worktree: Worktree, endedSession?: string): Promise<void> {
  const { project, place, followsHistory } = worktree;
  if (!place) return;
  const commits = async (): Promise<unknown> => {
    // This import is lazy because it loads Node's hash functions, which would slow every other hook.
    const { Checkout } = await import('#checkout/anchors/trees');
    const branch = await publishedBranchOf(new Checkout(place.worktreePath, true));
    const { repository } = place;
    return (
      branch && server.ask((client) => client.expectCommits({ project, repository, commit: branch.commit, count: 1 }))
    );
  };
  const session = (agentSessionId: string): Promise<unknown> =>
    server.ask((client) => client.expectSession({ project, agentSessionId, isPending: true }));
  await Promise.all(
    [followsHistory && commits(), endedSession && session(endedSession)].map(async (work) => work),
  ).catch((error: unknown) => {
    // A reader, or an agent under review, may not announce this, and an older server has no such operation.
    if (!hasCode(error, 'forbidden') && !hasCode(error, 'not_found')) throw error;
  });
}
