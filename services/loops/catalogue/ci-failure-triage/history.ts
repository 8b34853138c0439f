import type { Codebase } from '#checkout/codebase';
import type { Fields } from '#contracts';
import type { LoopCapabilities } from '../capabilities.ts';
import { unlessUnavailable } from '../unavailable.ts';
import { CiRun } from '../subjects.ts';
import { distinct } from './culprits.ts';

const MAX_EARLIER = 20;
/** Only this many earlier runs are followed to their outcome, since each costs two calls to GitHub. */
const MAX_FOLLOWED = 3;
const MAX_COMMITS = 50;
const FIXING_COMMITS = 5;

/** An earlier run of this loop that found the same signature. */
export interface Occurrence {
  runId: string;
  at: string;
  ciRun: CiRun;
  /** This run's commit descends from that one's. */
  isInherited: boolean;
  /** This and `fix` say how the failure ended, if GitHub knows. */
  passedOnRerun?: CiRun;
  fix?: { ciRun: CiRun; commits: { id: string; subject: string }[] };
}

export interface History {
  passedOnRerun: CiRun | null;
  /** The files that the branch's own commits changed, or else the failed commit's. It is null if they are unknown. */
  changedFiles: string[] | null;
  earlier: Occurrence[];
}

export interface Sources {
  can: LoopCapabilities;
  /** The default branch, and the commit that failed. */
  code: Codebase | null;
  failed: Codebase | null;
  /** What could not be looked at, and what to do about it. */
  missing: Set<string>;
}

/** Runs of different events are not compared, because they run different code: a pull request's run tests its merge. */
const isSameWorkflow = (run: CiRun, other: CiRun): boolean =>
  run.id === other.id || (!!run.name && run.name === other.name && (run.event ?? other.event) === other.event);

export async function historyOf(
  sources: Sources,
  ciRun: CiRun,
  runs: { id: string; createdAt: string; output: Fields }[],
): Promise<History> {
  const { can, code, failed, missing } = sources;
  // After one failure GitHub is not asked again, since each call may wait for its time limit.
  let mayAskGitHub = !!code;
  const passes: Passes = async (run, of) => {
    const found = mayAskGitHub
      ? await unlessUnavailable(missing, async () => (await can.github()).passedRuns(of))
      : null;
    mayAskGitHub = !!found;
    return (found ?? []).map((other) => CiRun.parse(other)).filter((other) => isSameWorkflow(run, other));
  };
  const rerunOf = async (run: CiRun): Promise<CiRun | undefined> =>
    run.commit ? (await passes(run, { commit: run.commit }))[0] : undefined;

  const others = runs
    .map(({ id, createdAt, output }) => ({ runId: id, at: createdAt, ciRun: CiRun.parse(output.ciRun ?? {}) }))
    .filter((other) => ciRun.id === undefined || other.ciRun.id !== ciRun.id);
  const earlier: Occurrence[] = [];
  for (const other of distinct(others, ({ runId, ciRun }) => ciRun.id ?? runId).slice(0, MAX_EARLIER)) {
    const then = other.ciRun.commit && code ? await code.at(other.ciRun.commit) : null;
    const isInherited =
      !!then &&
      !!failed &&
      then.commit !== failed.commit &&
      (await then.log({ limit: 1, after: failed, mainline: true })).length === 0;
    const isFollowed = earlier.length < MAX_FOLLOWED;
    const passedOnRerun = isFollowed ? await rerunOf(other.ciRun) : undefined;
    const fix = isFollowed && !passedOnRerun ? await fixOf(other, then, passes) : undefined;
    earlier.push({ ...other, isInherited, passedOnRerun, fix });
  }
  return { passedOnRerun: (await rerunOf(ciRun)) ?? null, changedFiles: await changedFiles(sources), earlier };
}

type Passes = (run: CiRun, of: { commit: string } | { branch: string; since: string }) => Promise<CiRun[]>;

/** Finds the next run that passed on the failure's branch, and the commits that led to it. */
async function fixOf(
  { ciRun, at }: Pick<Occurrence, 'ciRun' | 'at'>,
  then: Codebase | null,
  passes: Passes,
): Promise<Occurrence['fix']> {
  const next = ciRun.branch && (await passes(ciRun, { branch: ciRun.branch, since: ciRun.createdAt ?? at })).at(-1);
  if (!next) return undefined;
  const fixed = next.commit && (await then?.at(next.commit));
  const commits = then && fixed ? await fixed.log({ limit: FIXING_COMMITS, after: then }) : [];
  return { ciRun: next, commits: commits.map(({ id, subject }) => ({ id, subject })) };
}

async function changedFiles({ code, failed }: Sources): Promise<string[] | null> {
  if (!code || !failed) return null;
  const own = await failed.log({ limit: MAX_COMMITS, after: code });
  const commits = own.length > 0 ? own : await failed.log({ limit: 1, mainline: true });
  return [...new Set(commits.flatMap(({ paths }) => paths))];
}
