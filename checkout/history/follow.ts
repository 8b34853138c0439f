import type { MemoryInput } from '#contracts';
import { isBehind, mergeBase, publishedBranchOf } from '../anchors/default-branch.ts';
import { withProjectCheckout, type ProjectCheckout } from '../anchors/site.ts';
import { Codebase } from '../codebase.ts';
import { isOwnDocument } from '../document-files.ts';
import { documentKey, documentMemories, NotADocumentError, type Repository } from '../documents.ts';
import { isPersonal } from '../instructions.ts';
import { commitKey, readCommits } from './commits.ts';
import { newerDocuments } from './newer-documents.ts';
import { Ingestion, type HistoryClient, type IngestCallbacks } from './store.ts';

/** The first ingestion reads this many commits, since the reason for a line is often years old. */
const COMMITS = 3000;

export interface FollowResult {
  /**
   * `behind` means that the server has read a later commit, and `unpublished` that no default branch has been pushed.
   */
  status: 'read' | 'up-to-date' | 'behind' | 'unpublished';
  branch: string | null;
  commit: string | null;
  commits: number;
  documents: number;
}

/**
 * Ingests the commits and documents that the default branch has gained since anybody last did. It reads git's objects
 * at the branch as last pushed or fetched: never the working tree, another branch or the network.
 */
export function followDefaultBranch(
  folder: string,
  client: HistoryClient,
  project: string,
  callbacks: IngestCallbacks = {},
): Promise<FollowResult> {
  return withProjectCheckout(folder, client, project, async (target): Promise<FollowResult> => {
    const { checkout, formerName } = target;
    const branch = await publishedBranchOf(checkout);
    const nothing = { branch: branch?.name ?? null, commit: branch?.commit ?? null, commits: 0, documents: 0 };
    if (!branch) return { ...nothing, status: 'unpublished' };
    const { commit, committedAt } = branch;
    const { followed, renamedTo: remote = target.repository } = await client.followedCommit({
      project,
      repository: target.repository,
    });
    const address = { project, repository: remote };
    if (followed?.commit === commit) return { ...nothing, status: 'up-to-date' };
    const expect = (count: number) => client.expectCommits({ ...address, commit, count });
    if (await isBehind(checkout, branch, followed)) return expect(0).then(() => ({ ...nothing, status: 'behind' }));

    const repository = { root: checkout.root, remote, isGit: true, head: commit };
    const earlier = (await checkout.at(followed?.commit))?.commit;
    const commits = await readCommits(repository, {
      range: [commit, ...(earlier ? [`^${earlier}`] : [])],
      limit: COMMITS,
    });
    await expect(Math.max(commits.length, 1));
    const ingestion = new Ingestion(client, project, callbacks);
    const documents = await followDocuments(target, repository, earlier, ingestion, callbacks);
    await ingestion.storeCommits(repository, commits, { onBatch: expect });
    // Memories that were ingested before the repository had a remote are duplicates of those just ingested under it.
    if (!followed && formerName !== remote)
      for (const prefix of [documentKey({ ...repository, remote: formerName }, ''), commitKey(formerName)])
        await ingestion.retire({ prefix, keep: [] });
    await client.markFollowed({ ...address, commit, committedAt, follows: followed?.commit });
    return { ...nothing, status: 'read', commits: commits.length, documents };
  });
}

/** Ingests the documents that have changed since `earlier`, or all of them without it. Returns their number. */
async function followDocuments(
  { checkout, client, project }: ProjectCheckout<HistoryClient>,
  repository: Repository & { head: string },
  earlier: string | undefined,
  ingestion: Ingestion,
  { onLeftOut }: IngestCallbacks,
): Promise<number> {
  const { root, remote, head } = repository;
  const changed = earlier ? new Set(await (await checkout.at(head))!.changedSince(earlier)) : undefined;
  if (changed && ![...changed].some((path) => isOwnDocument(path))) return 0;
  const { documents: stored } = await client.ingestedDocuments({ project, repository: remote });
  const newer = changed ? new Set<string>() : await newerDocuments(checkout, head, stored);
  const isDue = (path: string): boolean => isOwnDocument(path) && (changed?.has(path) ?? !newer.has(path));

  const code = (await Codebase.open(root, remote, head))!;
  const [sections, read]: [MemoryInput[], Set<string>] = [[], new Set()];
  let present: Set<string>;
  try {
    present = new Set(await code.paths());
    for (const path of [...present].filter(isDue)) {
      const file = await code.read(path);
      if ('reason' in file || file.text.includes('\ufffd')) {
        onLeftOut?.(path, 'reason' in file ? file.reason : 'it is not UTF-8 text; save it as UTF-8');
        continue;
      }
      const memories = await documentMemories(repository, path, file.text).catch((error: unknown) => {
        if (!(error instanceof NotADocumentError)) throw error;
        return [];
      });
      for (const section of memories) sections.push(section);
      read.add(path);
    }
  } finally {
    code.close();
  }
  await ingestion.storeSections(sections);

  // A document that somebody ingested by hand, and that was never on the branch, must not be retired.
  const wasDeleted = async ({ path, commit }: (typeof stored)[number]): Promise<boolean> => {
    if (isPersonal(path)) return true;
    if (present.has(path) || !isDue(path)) return false;
    const then = changed ? undefined : await checkout.at(commit ?? undefined);
    return (
      !!changed ||
      (!!then && (await mergeBase(checkout, then.commit, head)) === then.commit && !!(await then.entry(path)))
    );
  };
  const keepPrefixes = [];
  for (const document of stored)
    if (!read.has(document.path) && !(await wasDeleted(document)))
      keepPrefixes.push(`${documentKey(repository, document.path)}#`);
  const keep = sections.flatMap(({ externalId }) => externalId ?? []);
  await ingestion.retire({ prefix: documentKey(repository, ''), keep, keepPrefixes, commit: head });
  return read.size;
}
