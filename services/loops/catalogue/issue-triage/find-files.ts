import { isCode, isDocument, isTest } from '#checkout/paths';
import { cluesIn, type Clues } from './clues.ts';
import type { IssueText } from './issue-text.ts';
import type { Likely, Ranked } from './likely.ts';
import { likelyTests } from './likely-tests.ts';
import { scan, type Digests, type Readable, type Scanned } from './scan.ts';
import * as signs from './signals.ts';

const COMMITS = 2000;
/** A commit that touches more says little about any one file. */
const MAX_FILES_OF_A_COMMIT = 12;
const READ_CLOSELY = 30;
const MAX_FILES = 5;
const MIN_SHARE_OF_TITLE = 0.3;
const MIN_SHARE_OF_BEST = 0.25;
/** A sign is given as a reason if it has this share of the strength of the strongest of its kind. */
const MIN_SHARE_FOR_A_REASON = 0.4;
/** Matches a path such as `examples/cart.ts` or `bench/run.js`. */
const EXAMPLE_FOLDER = /(?:^|\/)(?:examples?|samples?|demos?|bench(?:marks?)?)\//i;

/** What the strongest sign of each kind adds to a file's score. */
const WEIGHTS = {
  definitions: 0.7,
  passage: 0.7,
  words: 0.5,
  pathWords: 0.5,
  places: 0.5,
  phrases: 0.5,
  memories: 0.3,
  history: 0.2,
  churn: 0.15,
};
type Signals = Partial<Record<keyof typeof WEIGHTS, signs.Signal>>;

export interface Found {
  files: Likely[];
  tests: Likely[];
  /** Files left out for their size or number. */
  unread: number;
}

export interface Options {
  /** The files to which memories about the issue are anchored. */
  anchors?: { path: string; memoryId: string }[];
  digests?: Digests;
  most?: number;
}

export const pathsOf = (files: { path: string }[]): string[] => files.map(({ path }) => path);

/** Ranks all files by cheap signs, then reads the best again for passages and quoted messages. */
export async function findFiles(code: Readable, issue: IssueText, options: Options = {}): Promise<Found> {
  const { anchors = [], digests, most = MAX_FILES } = options;
  const clues = cluesIn(issue);
  const [{ files, unread }, log] = await Promise.all([scan(code, clues, digests), code.log({ limit: COMMITS })]);
  const commits = log.filter(({ paths }) => paths.length <= MAX_FILES_OF_A_COMMIT);
  const weights = signs.weighTerms(clues, files);
  const sources = files.filter(({ path }) => !isTest(path));
  const signals: Signals = {
    places: signs.byPlaces(clues.places, pathsOf(files)),
    definitions: signs.byDefinitions(clues, sources, weights),
    words: signs.byWords(weights, files),
    pathWords: signs.byPathWords(clues, files),
    history: signs.byHistory(clues, commits),
    churn: signs.byChurn(commits),
    memories: new Map(
      anchors.map(({ path, memoryId }) => [path, { strength: 1, reason: `memory ${memoryId} is anchored to it` }]),
    ),
  };
  const isPointedAt = (path: string): boolean => signals.places!.has(path) || signals.memories!.has(path);
  const relevant = pathsOf(files.filter(({ path, terms }) => terms.size > 0 || isPointedAt(path)));
  const [testPaths, sourcePaths] = [relevant.filter(isTest), relevant.filter((path) => !isTest(path))];

  const close = pathsOf(ranked(sourcePaths, signals).slice(0, READ_CLOSELY));
  const [passage, held] = [new Map<string, signs.Sign>(), new Map<string, string[]>()];
  for (const path of close) {
    const text = (await code.text(path)) ?? '';
    const phrases = clues.phrases.filter((phrase) => text.includes(phrase));
    passage.set(path, signs.bestPassage(weights, text));
    held.set(path, phrases);
  }
  const likely = ranked(close, { phrases: signs.byPhrases(held), ...signals, passage })
    .filter(({ score }, _, [best]) => score >= MIN_SHARE_OF_BEST * best!.score)
    .slice(0, most);

  // Some file shares a word with any text at all, so one of the best files must have stronger evidence than that.
  const best = new Set(pathsOf(likely.slice(0, MAX_FILES)));
  const hasEvidence = files.some(
    (file) =>
      best.has(file.path) &&
      (isPointedAt(file.path) || held.get(file.path)!.length > 0 || matchesSubject(clues, weights, file)),
  );
  if (!hasEvidence) return { files: [], tests: [], unread };
  const tests = ranked(testPaths, signals);
  return {
    files: likely.map(({ path, reason }) => ({ path, reason })),
    tests: likelyTests(likely.slice(0, MAX_FILES), tests, commits, pathsOf(files)),
    unread,
  };
}

/** Whether the file defines something that the issue writes as code, or has a fair share of the title's rare words. */
function matchesSubject(
  { subject, codeNames }: Clues,
  weights: Map<string, number>,
  { terms, defined }: Scanned,
): boolean {
  const worthOf = (some: string[]): number => some.reduce((sum, term) => sum + (weights.get(term) ?? 0), 0);
  const shared = worthOf(subject.filter((term) => terms.has(term)));
  return defined.some((name) => codeNames.has(name)) || shared > MIN_SHARE_OF_TITLE * worthOf(subject);
}

function ranked(paths: string[], signals: Signals): Ranked[] {
  const scaled = Object.entries(signals).map(([kind, signal]) => {
    const strongest = paths.reduce((most, path) => Math.max(most, signal.get(path)?.strength ?? 0), 1);
    return { signal, strongest, weight: WEIGHTS[kind as keyof Signals] };
  });
  return paths
    .map((path) => {
      const found = scaled.map(({ signal, strongest, weight }) => {
        const { strength = 0, reason } = signal.get(path) ?? {};
        return { share: strength / strongest, weight, reason };
      });
      const reasons = found
        .filter(({ share, reason }) => reason && share >= MIN_SHARE_FOR_A_REASON)
        .map(({ reason }) => reason);
      return {
        path,
        score: weightOfKind(path) * found.reduce((score, { share, weight }) => score + share * weight, 0),
        reason: reasons.slice(0, 3).join('; ') || 'shares words with the issue',
      };
    })
    .sort((a, b) => b.score - a.score);
}

/** Documents and examples use the same words as issues do, but are seldom where the fault is. */
const weightOfKind = (path: string): number =>
  isDocument(path) || EXAMPLE_FOLDER.test(path) ? 0.5 : isCode(path) ? 1 : 0.7;
