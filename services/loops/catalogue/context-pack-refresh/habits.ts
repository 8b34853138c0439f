import { posix } from 'node:path';
import type { CodeFile, Commit } from '#checkout/codebase';
import { code, codes, type Fact } from '#checkout/facts/fact';
import { isCode, isExample, isTest } from '#checkout/paths';
import { isProductCode, modulesOf } from '../modules.ts';

const FEWEST_COMMITS = 8;
const MAIN_FILES = { fewest: 5, most: 12 };
/** A subject such as `fix(cart): round up`. */
const CONVENTIONAL_SUBJECT = /^(?:feat|fix|docs|chore|refactor|test|build|ci|perf|style|revert|deps)(?:\([^)]*\))?!?: /;
/** Matches a changelog such as `CHANGES.md`, or a folder of entries such as `.changeset`. */
const CHANGE_NOTE =
  /^(?:(?:changelog|changes|history|news)(?:\.\w+)?$|(?:\.changeset|changelog\.d|newsfragments)(?=\/))/i;

/** A habit rests on a majority, which any commit can tip. So it is proposed only along with another change. */
export const isHabit = (key: string): boolean => key.startsWith('habit-');

export function habitFacts(files: CodeFile[], history: Commit[]): Fact[] {
  const paths = files.map(({ path }) => path);
  const commits = history.filter(({ subject }) => !/^(?:\S+: )?bump /i.test(subject));
  return [...mainFiles(files), ...testHabit(paths), ...subjectHabit(commits), ...changeNoteHabit(paths, commits)];
}

function commonest(values: string[]): [string, number] {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0] ?? ['', 0];
}

/** A repository with hardly any folders has no module map, so its largest files are listed instead. */
function mainFiles(files: CodeFile[]): Fact[] {
  const sources = files.filter(({ path }) => isProductCode(path)).sort((a, b) => b.bytes - a.bytes);
  const paths = sources.map(({ path }) => path);
  const modules = modulesOf(paths);
  if (modules.length > 1 || paths.length < MAIN_FILES.fewest) return [];
  return [
    {
      key: 'habit-files',
      type: 'architecture',
      summary: 'Module map: the main source files',
      text: `Module map. The largest source files are ${codes(paths.slice(0, MAIN_FILES.most).sort())}.`,
      places: modules.map((path) => ({ path })),
    },
  ];
}

function testHabit(paths: string[]): Fact[] {
  const tests = paths.filter(
    (path) => isTest(path) && isCode(path) && !isExample(path) && !/fixtures|testdata|__init__/.test(path),
  );
  const patternOf = (path: string): string => {
    const { name, ext } = posix.parse(path);
    return `${name.startsWith('test_') ? 'test_' : ''}*${/(?:[._-](?:test|spec)|Tests?)$/.exec(name)?.[0] ?? ''}${ext}`;
  };
  const [pattern, named] = commonest(tests.map(patternOf));
  const examples = tests.filter((path) => patternOf(path) === pattern);
  const [folder, placed] = commonest(
    examples.map((path) => /(?:^|\/)((?:src\/)?(?:tests?|__tests__|specs?))\//.exec(path)?.[1] ?? ''),
  );
  if (named <= tests.length / 2 || placed <= named / 2) return [];
  const anchor =
    folder && examples.some((path) => path.startsWith(`${folder}/`)) ? folder : posix.dirname(examples[0]!);
  return [
    {
      key: 'habit-tests',
      type: 'convention',
      summary: 'Where tests go and how they are named',
      text: `Tests are named ${code(pattern)} and lie ${folder ? `under ${code(`${folder}/`)}` : 'beside the code that they test'}.`,
      places: anchor === '.' ? [] : [{ path: anchor }],
      evidence: `${placed} of ${tests.length} test files, such as ${examples[0]}`,
    },
  ];
}

function subjectHabit(commits: Commit[]): Fact[] {
  const conventional = commits.filter(({ subject }) => CONVENTIONAL_SUBJECT.test(subject));
  if (commits.length < FEWEST_COMMITS || conventional.length < 0.7 * commits.length) return [];
  return [
    {
      key: 'habit-commits',
      type: 'convention',
      summary: 'Commit messages follow Conventional Commits',
      text: 'Commit messages follow Conventional Commits: `type(scope): subject`, with types such as `feat`, `fix` and `docs`.',
      places: [],
      evidence: `${conventional.length} of the last ${commits.length} commits, such as "${conventional[0]!.subject}"`,
    },
  ];
}

function changeNoteHabit(paths: string[], commits: Commit[]): Fact[] {
  const noteIn = (paths: string[]): string[] => paths.flatMap((path) => CHANGE_NOTE.exec(path)?.[0] ?? []).slice(0, 1);
  const ofCode = commits.filter((commit) => commit.paths.some(isProductCode));
  const [note, count] = commonest(ofCode.flatMap((commit) => noteIn(commit.paths)));
  if (ofCode.length < FEWEST_COMMITS || count < 0.4 * ofCode.length || !paths.some((path) => path.startsWith(note)))
    return [];
  return [
    {
      key: 'habit-change-notes',
      type: 'convention',
      summary: `Changes are noted in ${note}`,
      text: `A change to the code often comes with an entry in ${code(note)}, in the same commit.`,
      // A changelog changes all the time, so a memory anchored to it would always be stale.
      places: paths.includes(note) ? [] : [{ path: note }],
      evidence: `${count} of the last ${ofCode.length} commits to the code`,
    },
  ];
}
