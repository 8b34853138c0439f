import { identityOf, type Identity } from '#checkout/identity';
import type { Client } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { localNameOf, remember, rename } from './checkout-record.ts';

type Ask = <Result>(request: (client: Client) => Promise<Result>) => Promise<Result>;
type Say = (message: string) => void;

/**
 * Returns the remote name that decides the checkout's project, and records it. The server is asked only if the
 * checkout's remotes disagree with that name. A hook passes no `say`, which leaves such a disagreement for the next
 * command.
 */
export async function checkoutName(folder: string, ask: Ask, say?: Say): Promise<string | null> {
  const identity = await identityOf(folder);
  if (!identity) return null;
  if (!identity.record.remote) remember(identity, { remote: await firstName(identity, ask) });
  if (say) {
    await followOrigin(identity, ask, say);
    await mentionUpstream(identity, ask, say);
  }
  return identity.record.remote!;
}

async function firstName(identity: Identity, ask: Ask): Promise<string> {
  const { origin, releasedOrigin } = identity;
  if (!origin) return localNameOf(identity);
  if (origin === releasedOrigin) return origin;
  const { projects } = await ask((client) => client.locateRemotes({ remotes: [releasedOrigin!] }));
  return projects[0]?.isReleasedSpelling ? releasedOrigin! : origin;
}

async function followOrigin(identity: Identity, ask: Ask, say: Say): Promise<void> {
  const { origin, releasedOrigin, remotes, record } = identity;
  const name = record.remote!;
  // A checkout that has turned its origin into an upstream, or has lost its remote, is still the same repository.
  if (!origin || remotes.includes(name)) return;
  // Release 0.1.0 stored no port, so this name may stand for several repositories, and one of them must not rename it.
  if (name === releasedOrigin && name === origin.replace(/:\d+\//, '/')) return;
  const [kept, other] = (await ask((client) => client.locateRemotes({ remotes: [name, origin] }))).projects;
  if (!kept || kept.slug === other?.slug) return rename(identity, name, origin);
  if (other)
    return say(
      `This checkout keeps project ${kept.slug}, but its remote ${origin} belongs to ${other.slug}. To join them, run "memory projects merge ${kept.slug} ${other.slug}". To use only ${other.slug}, run "memory projects link ${other.slug}".`,
    );
  // A change between two hosted remotes may mean a fork or a new repository, so only a person can decide to follow it.
  const isSameRepository = name === record.localName || name === releasedOrigin;
  const project = kept.slug;
  const isLinked =
    isSameRepository &&
    (await ask((client) => client.updateProject({ project, renameRemote: { from: name, to: origin } })).catch(
      (error: unknown) => {
        if (!hasCode(error, 'forbidden') && !hasCode(error, 'conflict')) throw error;
      },
    ));
  if (isLinked) return rename(identity, name, origin);
  say(
    `This checkout keeps project ${project}, though its remote is now ${origin}. If the repository has moved, an admin's "memory projects link ${project}" here lets other clones find it. To start afresh, link a new name.`,
  );
}

async function mentionUpstream(identity: Identity, ask: Ask, say: Say): Promise<void> {
  const { upstream, record } = identity;
  if (!upstream || [record.remote, record.decidedUpstream].includes(upstream)) return;
  const [own, theirs] = (await ask((client) => client.locateRemotes({ remotes: [record.remote!, upstream] }))).projects;
  if (!theirs) return;
  if (own?.slug === theirs.slug) return remember(identity, { decidedUpstream: upstream });
  say(
    `This fork's upstream has project ${theirs.slug}. ${
      own
        ? `To join it, run "memory projects merge ${own.slug} ${theirs.slug}". To stay apart, run "memory projects link ${own.slug}".`
        : `To use it, run "memory projects link ${theirs.slug}".`
    }`,
  );
}
