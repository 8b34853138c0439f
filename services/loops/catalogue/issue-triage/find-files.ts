import { isCode, isDocument, isTest } from '../paths.ts';
import { cluesIn } from './clues.ts';
import type { IssueText } from './issue-text.ts';
import { likelyTests } from './likely-tests.ts';
import { scan, type Digests, type Readable } from './scan.ts';
import * as signs from './signals.ts';

const COMMITS = 2000;
const READ_CLOSELY = 30;
const MOST_FILES = 5;
const ASIDE = /(?:^|\/)(?:examples?|samples?|demos?|bench(?:marks?)?)\//i;

/** What the strongest sign of each kind adds to a file's score. */
const WEIGHTS = {
  words: 1,
  passage: 1,
  pathWords: 0.4,
  definitions: 0.4,
  places: 0.4,
  phrases: 0.2,
  history: 0.3,
  churn: 0.3,
  memories: 0.3,
};
type Signals = Partial<Record<keyof typeof WEIGHTS, signs.Signal>>;

export interface Likely {
  path: string;
  /** Markdown. */
  reason: string;
}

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

export async function findFiles(code: Readable, issue: IssueText, options: Options = {}): Promise<Found> {
  const { anchors = [], digests, most = MOST_FILES } = options;
  const clues = cluesIn(issue);
  const [{ files, unread }, commits] = await Promise.all([scan(code, clues, digests), code.log({ limit: COMMITS })]);
  const weights = signs.weighTerms(clues, files);
  const sources = files.filter(({ path }) => !isTest(path));
  const signals: Signals = {
    words: signs.byWords(weights, files),
    pathWords: signs.byPathWords(clues, files),
    definitions: signs.byDefinitions(clues, sources, weights),
    places: signs.byPlaces(
      clues.places,
      files.map(({ path }) => path),
    ),
    history: signs.byHistory(clues, commits),
    churn: signs.byChurn(commits),
    memories: new Map(
      anchors.map(({ path, memoryId }) => [path, { strength: 1, reason: `memory ${memoryId} is anchored to it` }]),
    ),
  };
  const bears = ({ path, terms }: (typeof files)[number]): boolean => terms.size > 0 || signals.places!.has(path);
  const close = ranked(
    sources.filter(bears).map(({ path }) => path),
    signals,
  )
    .slice(0, READ_CLOSELY)
    .map(({ path }) => path);
  const [passage, held] = [new Map<string, signs.Sign>(), new Map<string, string[]>()];
  for (const path of close) {
    const text = (await code.text(path)) ?? '';
    passage.set(path, signs.bestPassage(weights, text));
    held.set(
      path,
      clues.phrases.filter((phrase) => text.includes(phrase)),
    );
  }
  const all = { ...signals, passage, phrases: signs.byPhrases(held) };
  const likely = ranked(close, all).slice(0, most);
  const tests = ranked(
    files.filter((file) => isTest(file.path) && bears(file)).map(({ path }) => path),
    signals,
  );
  return {
    files: likely.map(({ path, reason }) => ({ path, reason })),
    tests: likelyTests(likely, tests, commits),
    unread,
  };
}

export interface Ranked extends Likely {
  score: number;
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
      const reasons = found.filter(({ share, reason }) => reason && share >= 0.4).map(({ reason }) => reason);
      return {
        path,
        score: standing(path) * found.reduce((score, { share, weight }) => score + share * weight, 0),
        reason: reasons.slice(0, 3).join('; ') || 'shares words with the issue',
      };
    })
    .sort((a, b) => b.score - a.score);
}

/** Documents and examples talk as issues do, and are seldom where the fault is. */
const standing = (path: string): number => (isDocument(path) || ASIDE.test(path) ? 0.5 : isCode(path) ? 1 : 0.7);
