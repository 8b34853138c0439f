// Which test belongs to which file, as far as their paths tell.
import { posix } from 'node:path';
import { isCode, isTest } from '#checkout/paths';

/** The part of a name that marks a test: `test_cart`, `cart.spec` or `CartTest`. */
const TEST_AFFIX = /^(?:unit)?tests?[_-]|[._-](?:test|spec)s?$|(?<=[a-z])(?:Tests?|Spec)$/;
const TEST_FOLDER = /^(?:tests?|__tests__|specs?)$/;
/** Folders that say nothing of what their files are about. */
const PLAIN_FOLDER = /^(?:src|lib|main|tests?|__tests__|specs?|e2e|unit|integration)$/;

const foldersOf = (path: string): string[] =>
  path
    .split('/')
    .slice(0, -1)
    .filter((folder) => !PLAIN_FOLDER.test(folder));

/** `tests/test_cart.py`, `cart.spec.ts`, `CartTest.java` and `cart/index.test.ts` are all about `cart`. */
export function subjectOf(path: string): string {
  const name = posix.parse(path).name.replace(TEST_AFFIX, '');
  return /^(?:index|mod)$/.test(name) ? (foldersOf(path).at(-1) ?? name) : name;
}

const keyOf = (path: string): string => subjectOf(path).replace(/[_-]/g, '').toLowerCase();
export const areNamesakes = (a: string, b: string): boolean => keyOf(a) === keyOf(b);

/** A fixture or a helper lies among the tests too, and is neither named as one nor straight in their folder. */
const isNamedAsTest = (path: string): boolean =>
  isTest(path) &&
  isCode(path) &&
  (TEST_AFFIX.test(posix.parse(path).name) || TEST_FOLDER.test(posix.basename(posix.dirname(path))));

/** The test of this name in the file's own folder, or in `__tests__` there. */
export function testBeside(path: string, paths: string[]): string | undefined {
  const folders = [posix.dirname(path), posix.join(posix.dirname(path), '__tests__')];
  return paths.find((test) => folders.includes(posix.dirname(test)) && isNamedAsTest(test) && areNamesakes(test, path));
}

/** The nearest test of the file's name, unless another file of that name is nearer to it. */
export function testOf(path: string, paths: string[]): string | undefined {
  const namesakes = paths.filter((other) => isCode(other) && areNamesakes(other, path));
  const rivals = namesakes.filter((other) => !isTest(other));
  return (
    testBeside(path, namesakes) ??
    namesakes
      .filter((test) => isNamedAsTest(test) && rivals.every((rival) => distance(rival, test) >= distance(path, test)))
      .sort((a, b) => distance(path, a) - distance(path, b))[0]
  );
}

/** How many folders only one of two paths has. */
function distance(a: string, b: string): number {
  const [inA, inB] = [foldersOf(a), foldersOf(b)];
  return inA.filter((folder) => !inB.includes(folder)).length + inB.filter((folder) => !inA.includes(folder)).length;
}
