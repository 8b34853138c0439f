import type { AnchoredMemory, AnchorVerdict, Source } from '#contracts';
import { LIMITS } from '#contracts/limits';
import { anchorOf, fingerprintAt, placeOf, type Anchor, type Place } from './anchor.ts';
import { mergeBase } from './default-branch.ts';
import { diffOf } from './diff.ts';
import { locate, locateIntact, type Finding } from './locate.ts';
import type { Checkout, Tree } from './trees.ts';

/** The search for a commit in which an anchor matched reads at most this many versions of a file. */
const VERSIONS_READ = 50;

type Commit = Required<Tree>;
type Verdict = Omit<AnchorVerdict, 'index'>;

/** Judges one source of a memory against the tip of the default branch. */
export async function verdictOn(
  checkout: Checkout,
  tip: Commit,
  memory: AnchoredMemory,
  index: number,
): Promise<Verdict> {
  const source = memory.sources[index]!;
  const anchor = anchorOf(source);
  if (!anchor) return source.fingerprint ? { state: 'unknown' } : firstFingerprint(checkout, tip, memory, source);
  const intact = await locateIntact(anchor, tip);
  if (intact?.place && isSamePlace(intact.place, anchor)) return { state: 'fresh' };

  const written = await checkout.at(source.commit);
  const base = await checkout.at(written ? await mergeBase(checkout, written.commit, tip.commit) : undefined);
  const edits = (): Promise<string[]> => {
    // After a squash or a rebase the anchor's commit is not on the branch, so the search starts from the memory's date.
    const since = base ? `^${base.commit}` : `--max-age=${Math.floor(Date.parse(memory.createdAt) / 1000)}`;
    return checkout.list('rev-list', '--first-parent', since, tip.commit, '--', anchor.path);
  };
  if (intact) {
    // If the branch has not changed the file, the lines differ only by the author's unmerged work, and will match
    // later.
    const isAhead = base
      ? (await blobIn(base, anchor.path)) === (await blobIn(tip, anchor.path))
      : (await edits()).length === 0;
    return isAhead ? { state: 'fresh' } : withPlace(intact, tip);
  }

  const held = await lastHeld(checkout, anchor, await edits(), base);
  const hasLanded = !!held || memory.landed.includes(index);
  if (!hasLanded && !base) return { state: 'unknown' };
  const finding = await locate(anchor, tip, held?.tree ?? base);
  if (finding.state === 'moved') return withPlace(finding, tip);
  if (!hasLanded) return { state: 'unknown' };

  const [before, after] = [held && (await linesAt(held.tree, held.place)), await linesAt(tip, finding.place)];
  const text = memory.isSection ? after?.join('\n') : undefined;
  return {
    ...(await withPlace(finding, tip)),
    diff: diffOf({ place: held?.place ?? anchor, lines: before }, { place: finding.place, lines: after }),
    text: text?.trim() && Buffer.byteLength(text) <= LIMITS.memoryBytes ? text : undefined,
  };
}

/** Returns the latest commit of the default branch in which the anchor still matched. */
async function lastHeld(
  checkout: Checkout,
  anchor: Anchor,
  edits: string[],
  base: Commit | null,
): Promise<{ tree: Commit; place: Place } | undefined> {
  // The oldest edits are read too, since code is usually committed right after it is described.
  const read = edits.length > VERSIONS_READ ? [...edits.slice(0, VERSIONS_READ - 10), ...edits.slice(-10)] : edits;
  for (const commit of [...read, base?.commit]) {
    const tree = await checkout.at(commit);
    const place = tree && (await locateIntact(anchor, tree))?.place;
    if (place) return { tree, place };
  }
  return undefined;
}

/** Fingerprints a source that came without one, but only if it is certain which text its lines referred to. */
async function firstFingerprint(
  checkout: Checkout,
  tip: Commit,
  memory: AnchoredMemory,
  source: Source,
): Promise<Verdict> {
  const place = placeOf(source);
  const tree = source.commit ? await checkout.at(source.commit) : tip;
  const entry = await tree?.entry(place.path);
  const fingerprint = tree && entry && (await fingerprintAt(tree, place));
  if (!fingerprint) return { state: 'unknown' };
  if (source.commit) {
    const sources = [{ ...source, fingerprint }];
    const verdict = await verdictOn(checkout, tip, { ...memory, sources, landed: [] }, 0);
    return verdict.state === 'fresh' && !verdict.now ? { ...verdict, now: { ...place, fingerprint } } : verdict;
  }
  const log = ['log', '-1', '--first-parent', '--no-show-signature', '--format=%ct', tip.commit, '--', place.path];
  const editedAt = Number((await checkout.list(...log))[0]) * 1000;
  const isSettled =
    entry.isFolder ||
    (editedAt <= Date.parse(memory.createdAt) && (await fingerprintAt(checkout.workingTree, place)) === fingerprint);
  return isSettled ? { state: 'fresh', now: { ...place, fingerprint } } : { state: 'unknown' };
}

async function withPlace({ state, place }: Finding, tip: Commit): Promise<Verdict> {
  const fingerprint = place && (await fingerprintAt(tip, place));
  return fingerprint ? { state, now: { ...place, fingerprint } } : { state };
}

function isSamePlace(a: Place, b: Place): boolean {
  return a.path === b.path && a.startLine === b.startLine && a.endLine === b.endLine;
}

async function blobIn(tree: Tree, path: string): Promise<string | undefined> {
  return (await tree.entry(path))?.blobId();
}

async function linesAt(tree: Tree, place?: Place): Promise<string[] | undefined> {
  return place && (await tree.entry(place.path))?.code?.excerpt(place);
}
