import { anchorOf, placeOf, type Place } from '#checkout/anchors/anchor';
import { locate } from '#checkout/anchors/locate';
import type { Tree } from '#checkout/anchors/trees';
import { git } from '#checkout/git';
import type { AnchoredMemory, AnchorReport, AnchorState } from '#contracts';
import { citeSource } from '#contracts/citation';
import { ANCHOR_STATES } from '#contracts/vocabulary';
import { usageError } from '../exit-codes.ts';
import { counted, memories, oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { AnchorReporter, type TeamOutcome } from '#checkout/anchors/report';
import { anchorPages, withProjectCheckout, ownSources, type ProjectCheckout } from '#checkout/anchors/site';
import { clearProgress, note, progress } from '../render/notes.ts';
import { workflowWarning } from './workflow-warning.ts';

interface Result {
  id: string;
  /** The worst state among the memory's anchors. */
  state: AnchorState;
  summary: string;
  anchors: (Place & { state: AnchorState; now?: Place })[];
}

interface Verification {
  results: Result[];
  /** Anchors that have no fingerprint, and could not safely be given one. */
  unchecked: (Place & { id: string })[];
  team: TeamOutcome | null;
}

export interface VerifyOptions {
  all?: boolean;
  dryRun?: boolean;
  base?: string;
  annotate?: boolean;
}

const holds = (state: AnchorState): boolean => state === 'fresh' || state === 'moved';

export async function verify(session: Session, { dryRun, all, base, annotate }: VerifyOptions): Promise<void> {
  const { client, project } = await session.open();
  const verification = await withProjectCheckout(process.cwd(), client, project, (target) =>
    verifyCheckout(target, !dryRun && base === undefined, base),
  );
  clearProgress();
  const shown = verification.results.filter(({ state }) => all || state !== 'fresh');
  session.print(verification, () => {
    if (annotate) return shown.flatMap(annotationsOf).join('\n');
    return shown.length > 0 ? table(['id', 'state', 'code', 'summary'], shown.map(rowOf)) : '';
  });
  if (session.wantsJson()) return;
  note(base === undefined ? summaryOf(verification).join('\n') : `This change makes ${memories(shown.length)} stale.`);
}

async function verifyCheckout(target: ProjectCheckout, stores: boolean, base?: string): Promise<Verification> {
  const before = base === undefined ? undefined : await treeAt(target, base);
  const reporter = stores ? await AnchorReporter.open(target) : null;
  const verification: Verification = { results: [], unchecked: [], team: reporter?.outcome ?? null };
  const seen = new Set<string>();
  for await (const page of anchorPages(target)) {
    const reports = (await reporter?.report(page)) ?? [];
    // A report may create a new version of a memory, which then comes again on a later page.
    for (const memory of page.memories.filter(({ id }) => !seen.has(id))) {
      progress(`Verifying: ${memories(seen.add(memory.id).size)}`);
      const report = reports.find(({ id }) => id === memory.id);
      // An edited document is ingested again after the merge, so its sections need no warning.
      if (before && memory.isSection) continue;
      await checkWorkingTree(target, memory, await ownSources(target, page, memory), { report, before }, verification);
    }
  }
  return verification;
}

/** Uses the merge base, so that later changes on `base` are not blamed on this branch. */
async function treeAt({ checkout }: ProjectCheckout, base: string): Promise<Tree> {
  const fork = await git(checkout.root, 'merge-base', '--end-of-options', base, 'HEAD').catch(() => null);
  const tree = await checkout.at(fork?.trim());
  if (!tree)
    throw usageError(
      `This clone has no commit ${base} in common with HEAD. Fetch it; in GitHub Actions, check out with fetch-depth: 0.`,
    );
  return tree;
}

async function checkWorkingTree(
  { checkout }: ProjectCheckout,
  { id, summary, sources }: AnchoredMemory,
  own: number[],
  { report, before }: { report?: AnchorReport; before?: Tree },
  { results, unchecked }: Verification,
): Promise<void> {
  const anchors: Result['anchors'] = [];
  for (const index of own) {
    const source = sources[index]!;
    const verdict = report?.anchors.find((candidate) => candidate.index === index);
    const justTaken = verdict?.state === 'fresh' || verdict?.state === 'moved' ? verdict.now : undefined;
    const anchor = anchorOf(source) ?? anchorOf({ ...source, ...justTaken });
    if (!anchor) {
      unchecked.push({ id, ...placeOf(source) });
      continue;
    }
    const earlier = await checkout.at(source.commit);
    const { state, place } = await locate(anchor, checkout.workingTree, earlier);
    if (before && (holds(state) || !holds((await locate(anchor, before, earlier)).state))) continue;
    anchors.push({ ...placeOf(source), state, now: place });
  }
  const state = ANCHOR_STATES.findLast((worst) => anchors.some((anchor) => anchor.state === worst));
  if (state) results.push({ id, state, summary, anchors });
}

function annotationsOf({ id, summary, anchors }: Result): string[] {
  return anchors
    .filter(({ state }) => !holds(state))
    .map((anchor) =>
      workflowWarning(
        anchor.now ?? { path: anchor.path },
        `Memory ${id} may no longer hold`,
        `${summary}\nIts code is ${anchor.state}. Correct it with "memory edit ${id}".`,
      ),
    );
}

function rowOf({ id, state, summary, anchors }: Result): string[] {
  const cite = (place: Place): string => citeSource({ kind: 'file', ...place });
  const places = anchors
    .filter((anchor) => anchor.state === state)
    .map((anchor) => [...new Set([cite(anchor), cite(anchor.now ?? anchor)])].join(' → '));
  return [id, state, places.join(', '), summary];
}

function summaryOf({ results, unchecked, team }: Verification): string[] {
  if (results.length + unchecked.length === 0)
    return ['No memory is anchored to this repository. Anchor one with "memory add --file PATH:FROM-TO".'];
  const counts = ANCHOR_STATES.map((state) => `${results.filter((result) => result.state === state).length} ${state}`);
  const bare = `${counted(unchecked.length, 'anchor')} without a fingerprint: set one with "memory edit ID --file PATH:FROM-TO" (${[...new Set(unchecked.map(({ id }) => id))].slice(0, 5).join(', ')}).`;
  return [
    `Working tree: ${counts.join(', ')}.`,
    ...(unchecked.length > 0 ? [bare] : []),
    ...(team ? [describeTeam(team)] : []),
  ].map(oneLine);
}

function describeTeam({ status, branch, commit, stale, cleared, moved, fingerprinted, proposed }: TeamOutcome): string {
  const refusal = {
    behind: `the team has verified a later commit than this clone's ${branch}. Run "git fetch"`,
    'no-default-branch': 'there is no default branch here (origin/HEAD, main or master). Fetch or create one',
    'read-only': 'this token may only read. Ask an admin for the writer role',
  }[status as string];
  if (refusal) return `Nothing was stored: ${refusal}.`;
  const changes = Object.entries({ 'marked stale': stale, 'no longer stale': cleared, moved, fingerprinted })
    .filter(([, count]) => count > 0)
    .map(([change, count]) => `${count} ${change}`);
  const review = proposed > 0 ? ` Review ${counted(proposed, 'proposal')} with "memory proposals".` : '';
  return `For the team, on ${branch} at ${commit?.slice(0, 8)}: ${changes.join(', ') || 'nothing new'}.${review}`;
}
