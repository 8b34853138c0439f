import { identityOf } from '#checkout/identity';
import type { Output } from '#contracts';
import type { Client } from '#contracts/client';
import { usageError } from '../exit-codes.ts';
import { localNameOf, remember, rename } from './checkout-record.ts';

/** Makes this checkout use a project. If the project already owns one of its remotes, no admin is needed. */
export async function linkCheckout(client: Client, project: string): Promise<Output<'updateProject'>> {
  const identity = await identityOf(process.cwd());
  if (!identity) throw usageError('This is not a git checkout. Give the remote.');
  const { upstream, origin = localNameOf(identity), record } = identity;
  const name = record.remote ?? origin;
  const { projects } = await client.locateRemotes({ remotes: [origin, upstream ?? origin, name] });
  const [ownsOrigin, ownsUpstream, ownsName] = projects.map((found) => found?.slug === project.toLowerCase());
  const changes = ownsName ? { renameRemote: { from: name, to: origin } } : { addRemotes: [origin] };
  const isOwned = ownsOrigin || ownsUpstream;
  const linked = isOwned
    ? (await client.listProjects({})).projects.find(({ slug }) => slug === project.toLowerCase())!
    : await client.updateProject({ project, ...changes });
  rename(identity, name, ownsUpstream && !ownsOrigin ? upstream! : origin);
  remember(identity, { decidedUpstream: upstream });
  return linked;
}

/**
 * Returns the checkout's former and present remote if they differ, which means that two projects hold one repository.
 */
export async function movedRemote(): Promise<{ from: string; to: string } | undefined> {
  const { record, origin, remotes = [] } = (await identityOf(process.cwd())) ?? {};
  const from = record?.remote;
  return from && origin && !remotes.includes(from) ? { from, to: origin } : undefined;
}
