import type { Output } from '#contracts';
import { defaultBranchOf, mergeBase } from '../anchors/default-branch.ts';
import type { Checkout } from '../anchors/trees.ts';

type Stored = Output<'ingestedDocuments'>['documents'];

/** Returns the paths of the documents whose stored version is newer than `commit`, and so must not be overwritten. */
export async function newerDocuments(checkout: Checkout, commit: string, stored: Stored): Promise<Set<string>> {
  const branch = await defaultBranchOf(checkout);
  const newer = new Set<string>();
  for (const { path, commit: theirs, ingestedAt } of stored) {
    if (!theirs || theirs === commit) continue;
    const tree = await checkout.at(theirs);
    if (!tree) {
      // This clone has not fetched that commit, so only the dates can be compared.
      if (branch && !branch.isOnlyCopy && ingestedAt > branch.committedAt) newer.add(path);
      continue;
    }
    const base = await mergeBase(checkout, theirs, commit);
    if (!base || base === theirs) continue;
    // A version from another branch, or from a commit that was amended since, may be overwritten.
    const hasClaim = base === commit || (branch && (await mergeBase(checkout, theirs, branch.commit)) === theirs);
    if (hasClaim && (await tree.changedSince(base)).includes(path)) newer.add(path);
  }
  return newer;
}
