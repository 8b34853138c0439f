import { readCheckout } from '#checkout/changes';
import type { Observation, Outcome, Output, Workspace, WorkspacePlace } from '#contracts';
import type { Client } from '#contracts/client';
import { placeOf } from './place.ts';

export interface Worker {
  sessionId?: string;
  agentCli?: string;
  serviceEndpoint?: string;
}

/**
 * Reads the checkout without sending anything, and returns null outside git. The result may wait in a queue: the server
 * orders reports by `at`, so sending one late or twice does no harm.
 */
export async function observe(
  folder: string,
  { sessionId, agentCli, serviceEndpoint }: Worker,
  at = new Date(),
  known?: WorkspacePlace,
): Promise<Observation | null> {
  const place = known ?? (await placeOf(folder, sessionId));
  if (!place) return null;
  const checkout = await readCheckout(place.worktreePath);
  return { ...place, ...checkout, agentCli, serviceEndpoint, observedAt: at.toISOString() };
}

export const sentNow = (): { sentAt: string } => ({ sentAt: new Date().toISOString() });

/** Opens the session's workspace or, if it is open, serves as its heartbeat. */
export function reportWorkspace(
  client: Client,
  project: string,
  seen: Observation & { task?: string },
): Promise<Workspace> {
  return client.reportWorkspace({ project, ...seen, ...sentNow() });
}

export function finishWorkspace(
  client: Client,
  project: string,
  seen: Observation,
  outcome: Outcome = {},
): Promise<Workspace> {
  return client.finishWorkspace({ project, ...seen, ...outcome, ...sentNow() });
}

/** This runs no git command, so it is quick enough to precede each edit. */
export function announceEdit(
  client: Client,
  project: string,
  place: WorkspacePlace,
  paths: string[],
): Promise<Output<'announceEdit'>> {
  return client.announceEdit({ project, ...place, paths, ...sentNow() });
}
