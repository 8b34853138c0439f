import { Checkout } from './trees.ts';
import { rootOf } from '../git.ts';
import { localRemote, remoteByPath, remoteOf } from '../identity.ts';
import type { AnchoredMemory, Output } from '#contracts';
import { pages, type Client } from '#contracts/client';

/** A page is reported in one transaction, so its size also limits how long the project stays locked. */
const PAGE = 100;

export type AnchorClient = Pick<Client, 'listAnchors' | 'reportAnchors'>;
export type AnchorPage = Output<'listAnchors'>;

/** A checkout, with the project whose anchors point into it. */
export interface ProjectCheckout<Api = AnchorClient> {
  checkout: Checkout;
  client: Api;
  project: string;
  repository: string;
  formerName: string;
}

export async function withProjectCheckout<Api, Result>(
  folder: string,
  client: Api,
  project: string,
  work: (target: ProjectCheckout<Api>) => Promise<Result>,
): Promise<Result> {
  const [root, remote, byPath] = await Promise.all([rootOf(folder), remoteOf(folder), remoteByPath(folder)]);
  const checkout = new Checkout(root ?? folder, !!root);
  try {
    return await work({ checkout, client, project, repository: remote ?? localRemote(folder), formerName: byPath });
  } finally {
    checkout.close();
  }
}

export function anchorPages(target: ProjectCheckout, uncheckedAt?: string): AsyncGenerator<AnchorPage> {
  const { client, project, repository, formerName } = target;
  return pages((cursor) => client.listAnchors({ project, repository, formerName, uncheckedAt, cursor, limit: PAGE }));
}

/** Returns the indices of the memory's sources that belong to this repository. */
export async function ownSources(
  target: ProjectCheckout,
  page: AnchorPage,
  { sources }: AnchoredMemory,
): Promise<number[]> {
  const own = [];
  for (const [index, { path, repository, commit }] of sources.entries()) {
    if (!path) continue;
    const isOwn = repository
      ? [target.repository, target.formerName, page.renamedTo].includes(repository)
      : page.isOnlyRepository || (await target.checkout.at(commit));
    if (isOwn) own.push(index);
  }
  return own;
}
