import { basename, extname } from 'node:path/posix';
import type { AnchorState } from '#contracts';
import { nameHash, type Anchor, type Place } from './anchor.ts';
import type { Code, Span } from './code.ts';
import { copiesOf, SIGNIFICANT_DEPTH, type Copy } from './fingerprint.ts';
import {
  MIN_SIMILARITY,
  bestPlaced,
  depthOf,
  findGap,
  findIntact,
  findFuzzyMatch,
  rangeOf,
  shareWithin,
} from './in-file.ts';
import type { Tree } from './trees.ts';

/** The search for one anchor reads at most this many other files, starting with those of the same name or extension. */
const SEARCHED_FILES = 2000;

/** `place` is where the code, or its edited form, is now. */
export type Finding =
  { state: Exclude<AnchorState, 'missing'>; place: Place } | { state: 'missing'; place?: undefined };

/**
 * A commit in which the anchor still matched. It shows which copies existed already, and which files need no search.
 */
type Earlier = Required<Tree> | null;

export async function locate(anchor: Anchor, tree: Tree, earlier: Earlier): Promise<Finding> {
  const intact = await locateIntact(anchor, tree);
  if (intact) return intact;
  const { print, path } = anchor;
  if (print.kind === 'folder') return locateFolder(anchor, tree, earlier);
  const entry = await tree.entry(path);
  const isFile = !!entry && !entry.isFolder;
  if (print.kind !== 'lines' && isFile) return { state: 'changed', place: { path } };
  if (print.kind === 'blob') return locateBlob(anchor, tree, earlier);

  const code = entry?.code;
  const gap = code && findGap(print, code);
  const changedTo = (span: Span): Finding => ({ state: 'changed', place: editedPlace(anchor, path, code!, span) });
  if (gap && shareWithin(print, code, gap) >= MIN_SIMILARITY) return changedTo(gap);

  const others = await otherFiles(anchor, tree, earlier);
  const moved = await findMoved(anchor, others, tree, earlier);
  if (moved) return moved;
  if (gap && gap.to > gap.from) return changedTo(gap);
  const similar = code && !gap && findFuzzyMatch(print, code);
  if (similar) return changedTo(similar);
  return (await findMovedAndEdited(anchor, others, tree, earlier)) ?? { state: 'missing' };
}

/** Looks only in the anchor's own file, and only for the unchanged region. */
export async function locateIntact({ print, path, startLine }: Anchor, tree: Tree): Promise<Finding | null> {
  const entry = await tree.entry(path);
  if (!entry || entry.isFolder !== (print.kind === 'folder')) return null;
  if (print.kind === 'folder' || print.kind === 'blob')
    return entry.isFolder || (await entry.blobId()) === print.digest ? { state: 'fresh', place: { path } } : null;
  const copy = entry.code && findIntact(print, entry.code);
  if (!copy) return null;
  const place = { path, ...rangeOf(print, entry.code!, copy) };
  return { state: place.startLine === startLine ? 'fresh' : 'moved', place };
}

function editedPlace(anchor: Anchor, path: string, code: Code, span: Span & { isOpenEnded?: boolean }): Place {
  const { startLine, endLine } = rangeOf(anchor.print, code, span);
  if (!startLine || !endLine) return { path };
  const asLongAsBefore = Math.min(code.lineCount, startLine + (anchor.endLine ?? 0) - (anchor.startLine ?? 0));
  return { path, startLine, endLine: span.isOpenEnded ? Math.max(endLine, asLongAsBefore) : endLine };
}

async function otherFiles({ path }: Anchor, tree: Tree, earlier: Earlier): Promise<string[]> {
  const paths = await (earlier ? tree.changedSince(earlier.commit) : tree.paths());
  const nameSimilarity = (other: string): number =>
    Number(basename(other) === basename(path)) + Number(extname(other) === extname(path));
  return [2, 1, 0]
    .flatMap((degree) => paths.filter((other) => other !== path && nameSimilarity(other) === degree))
    .slice(0, SEARCHED_FILES);
}

async function findMoved(anchor: Anchor, others: string[], tree: Tree, earlier: Earlier): Promise<Finding | null> {
  const { print } = anchor;
  const copiesIn = (code?: Code): Copy[] => (code ? copiesOf(print, code) : []);
  const arrivals: (Copy & { place: Place })[] = [];
  const unexplained = [];
  for (const path of others) {
    const code = (await tree.entry(path))?.code;
    const count = copiesIn(code).length;
    if (count === 0) unexplained.push(path);
    if (!code || count === 0 || count <= copiesIn((await earlier?.entry(path))?.code).length) continue;
    const copy = findIntact(print, code);
    if (copy) arrivals.push({ ...copy, place: { path, ...rangeOf(print, code, copy) } });
  }
  const best = bestPlaced(arrivals);
  if (!best) return null;

  // The new copy may be a duplicate that moved here from another file, and not the region.
  const departed: Copy[] = [];
  for (const path of earlier ? unexplained : []) departed.push(...copiesIn((await earlier?.entry(path))?.code));
  const twin = bestPlaced(departed);
  if (twin && arrivals.length <= departed.length && depthOf(best) <= depthOf(twin)) return null;

  const isRenamed = !(await tree.entry(anchor.path));
  const cameWithNeighbours =
    Math.min(best.before, best.after) >= SIGNIFICANT_DEPTH || depthOf(best) > 2 * SIGNIFICANT_DEPTH;
  const speaksForItself = print.distinctive && print.copies <= 1 && (earlier || arrivals.length === 1);
  const isTiny = print.kind === 'text' && print.length > 0 && isRenamed && earlier && arrivals.length === 1;
  return cameWithNeighbours || speaksForItself || isTiny ? { state: 'moved', place: best.place } : null;
}

async function findMovedAndEdited(
  anchor: Anchor,
  others: string[],
  tree: Tree,
  earlier: Earlier,
): Promise<Finding | null> {
  const { print } = anchor;
  // Without history, similar code that was always there cannot be told from the edited region.
  if (!earlier || !print.distinctive) return null;
  let best: { share: number; place: Place } | undefined;
  for (const path of others) {
    const code = (await tree.entry(path))?.code;
    const similar = code && findFuzzyMatch(print, code);
    if (!similar || similar.share <= (best?.share ?? 0)) continue;
    const before = (await earlier.entry(path))?.code;
    if (before && (findFuzzyMatch(print, before) ?? copiesOf(print, before)[0])) continue;
    best = { share: similar.share, place: editedPlace(anchor, path, code, findGap(print, code) ?? similar) };
  }
  return best ? { state: 'changed', place: best.place } : null;
}

async function locateBlob(anchor: Anchor, tree: Tree, earlier: Earlier): Promise<Finding> {
  const holdsIt = async (where: Tree | null, path: string): Promise<boolean> => {
    const entry = await where?.entry(path);
    return !!entry && !entry.isFolder && !entry.code && (await entry.blobId()) === anchor.print.digest;
  };
  for (const path of await otherFiles(anchor, tree, earlier)) {
    if ((await holdsIt(tree, path)) && !(await holdsIt(earlier, path))) return { state: 'moved', place: { path } };
  }
  return { state: 'missing' };
}

/** A folder is taken to have moved to wherever most of its file names are found. */
async function locateFolder({ print: { samples } }: Anchor, tree: Tree, earlier: Earlier): Promise<Finding> {
  const counts = new Map<string, number>();
  for (const file of await tree.paths()) {
    for (const { index } of file.matchAll(/\//g)) {
      const folder = file.slice(0, index);
      if (samples.includes(nameHash(file.slice(index + 1)))) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    }
  }
  const needed = Math.max(samples.length * MIN_SIMILARITY, earlier ? 1 : 3);
  for (const [path, count] of [...counts].sort((a, b) => b[1] - a[1])) {
    if (count >= needed && (await tree.entry(path)) && !(await earlier?.entry(path)))
      return { state: 'moved', place: { path } };
  }
  return { state: 'missing' };
}
