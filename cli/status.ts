import type { Client } from '#contracts/client';
import { unless } from '#contracts/errors';
import { WORKSPACE_LIMITS } from '#contracts/limits';
import type { Connection } from './connection/connect.ts';
import { queueFields, queueSummary } from './queue/commands.ts';
import { hasDueJobs, retryFailedJobs, startDelivery } from './queue/queue.ts';
import { describeModel } from './render/embeddings.ts';
import { counted, fields } from './render/terminal.ts';
import type { Session } from './session.ts';
import { waitForIndexing } from './transfer/indexing.ts';
import { watcherFields, watcherSummary } from './watcher/status.ts';

export async function showStatus(session: Session, { wait }: { wait?: boolean }): Promise<void> {
  const { client, project } = await session.open();
  if (wait) {
    // The server waits for a session that a hook has announced, so a failed delivery must be retried or the wait would
    // not end.
    retryFailedJobs();
    if (hasDueJobs()) startDelivery();
    await waitForIndexing(client, project);
  }
  const status = await readStatus(await session.connection(), project);
  session.print(status, () => describeStatus(status));
}

export async function readStatus({ client, url, embedded }: Connection, project: string) {
  const [{ version, features }, caller, status, agents = null, watchers = null] = await Promise.all([
    client.capabilities({}),
    client.whoAmI({}),
    client.projectStatus({ project }),
    agentSummary(client, project).catch(unless('unavailable')),
    watcherSummary(client, project).catch(unless('unavailable')),
  ]);
  const server = { url, version, pid: embedded?.pid, features };
  return { ...status, server, caller, agents, watchers, queue: queueSummary() };
}

export function describeStatus(status: Awaited<ReturnType<typeof readStatus>>): string {
  const { server, caller, agents, watchers, queue } = status;
  return fields({
    server: `${server.url}, version ${server.version}${server.pid ? `, embedded (pid ${server.pid})` : ''}`,
    caller: `${caller.person} (${caller.kind})`,
    project: `${status.project}${status.exists ? '' : ' (the first write will make it)'}${status.reviewAgentWrites ? ", agents' writes are reviewed" : ''}`,
    memories: `${status.activeMemories} active, ${status.indexing.pending} waiting to be indexed`,
    proposals: `${status.pendingProposals} pending`,
    embeddings: describeModel(status.indexing.model),
    'language model': server.features.languageModel.model ?? 'none (optional)',
    agents: agents
      ? `${agents.active} active${agents.warnings > 0 ? `, ${counted(agents.warnings, 'warning')}; see "memory agent status"` : ''}`
      : 'unknown: the agents service does not answer',
    ...(watchers && watcherFields(watchers)),
    ...queueFields(queue),
    errors:
      status.errorsLastDay > 0 &&
      `${counted(status.errorsLastDay, 'error')} in the last day; see "memory activity --errors"`,
  });
}

async function agentSummary(client: Client, project: string): Promise<{ active: number; warnings: number }> {
  const { workspaces, warnings } = await client.listWorkspaces({ project, limit: WORKSPACE_LIMITS.compared });
  return { active: workspaces.length, warnings: warnings.length };
}
