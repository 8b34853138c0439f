import type { Commit } from '#checkout/codebase';
import { isCode } from '#checkout/paths';
import { asCode } from '#contracts/markdown';
import { areNamesakes, testBeside } from '../test-files.ts';
import type { Likely, Ranked } from './likely.ts';
import { countsOf } from './terms.ts';

const MAX_TESTS = 3;
/** The tests beside this many of the likeliest files are always given. */
const MAX_BESIDE = 2;
const MIN_SHARE_OF_BEST = 0.4;
/** Files among the tests that test nothing themselves: `test/helpers/cart.js` or `conftest.py`. */
const TEST_SUPPORT = /(?:^|\/)(?:support|helpers?|fixtures|testdata|__mocks__)\/|(?:^|\/)(?:conftest|__init__)\.py$/;

const foldersOf = (path: string): string[] => path.split('/').slice(0, -1);

/**
 * The tests beside the likeliest files, whatever their words. Then those of `tests` that read like the issue, are named
 * after a likely file, or have been changed with one.
 */
export function likelyTests(files: Ranked[], tests: Ranked[], commits: Commit[], paths: string[]): Likely[] {
  const beside = files.slice(0, MAX_BESIDE).flatMap(({ path }) => {
    const test = testBeside(path, paths);
    return test ? { path: test, reason: `is named after ${asCode(path)}` } : [];
  });
  const ties = files.map(({ path }, rank) => {
    const own = commits.filter(({ paths }) => paths.includes(path));
    const together = countsOf(own.flatMap(({ paths }) => paths));
    return { path, weight: 1 / (1 + rank), together, changes: own.length };
  });
  const others = tests
    .filter(({ path }) => isCode(path) && !TEST_SUPPORT.test(path))
    .map((test) => {
      const signs = ties.flatMap(({ path, weight, together, changes }) => {
        const times = together.get(test.path) ?? 0;
        const isNear = foldersOf(path)
          .slice(-1)
          .every((folder) => foldersOf(test.path).includes(folder));
        return [
          {
            worth: areNamesakes(test.path, path) ? weight * (isNear ? 1 : 0.6) : 0,
            reason: `is named after ${asCode(path)}`,
          },
          {
            worth: times > 1 ? (weight * times) / (changes + 2) : 0,
            reason: `changed with ${asCode(path)} in ${times} of its last ${changes} commits`,
          },
        ];
      });
      const worth = signs.reduce((sum, sign) => sum + sign.worth, 0);
      const [best] = signs.sort((a, b) => b.worth - a.worth);
      return {
        path: test.path,
        score: test.score / (tests[0]!.score || 1) + worth,
        reason: best && best.worth > 0.1 ? best.reason : test.reason,
      };
    })
    .sort((a, b) => b.score - a.score)
    .filter(({ score }, _, [best]) => score >= MIN_SHARE_OF_BEST * best!.score)
    .map(({ path, reason }) => ({ path, reason }));
  return [...beside, ...others]
    .filter(({ path }, index, all) => all.findIndex((test) => test.path === path) === index)
    .slice(0, MAX_TESTS);
}
