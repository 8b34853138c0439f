import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { anyOf, patternsIn } from '#contracts/patterns';

const ROOT = join(import.meta.dirname, '../..');
const sourceOf = (file) => readFileSync(join(ROOT, file), 'utf8');
const FILES = globSync('{checkout,cli,contracts,platform,server,services}/**/*.ts', { cwd: ROOT })
  .filter((file) => /from '(?:#contracts\/patterns|\.\/patterns\.ts)'/.test(sourceOf(file)))
  .sort();

/** The named patterns anywhere in a value, each with the flags under which it is used. */
function entriesIn(value, flags) {
  if (value instanceof RegExp) return entriesIn(patternsIn(value), value.flags);
  if (typeof value !== 'object' || value === null) return [];
  if (!(Array.isArray(value) && value[2] instanceof RegExp))
    return Object.values(value).flatMap((inner) => entriesIn(inner, flags));
  const [name, example, pattern] = value;
  return [{ name, example, pattern, flags: flags ?? pattern.flags }];
}

const LISTS = [];
for (const file of FILES) {
  for (const [name, value] of Object.entries(await import(join(ROOT, file)))) {
    const entries = entriesIn(value);
    if (entries.length > 0) LISTS.push([name, file, entries]);
  }
}

test.each(LISTS)('every example in %s of %s matches its own pattern', (_name, _file, entries) => {
  const unmatched = entries.filter(({ example, pattern, flags }) => !new RegExp(pattern.source, flags).test(example));
  expect(unmatched).toEqual([]);
});

test('no entry has a flag that its list would silently ignore', () => {
  const entries = LISTS.flatMap(([, , entries]) => entries);
  expect(entries.filter(({ pattern, flags }) => [...pattern.flags].some((flag) => !flags.includes(flag)))).toEqual([]);
});

test('every list is exported, so that its examples are checked', () => {
  const hidden = /^const \w+(?: = anyOf\(|: NamedPattern\[\])/m;
  expect(FILES.filter((file) => hidden.test(sourceOf(file)))).toEqual([]);
});

test("a joined list matches any of its entries, under the list's flags", () => {
  const pattern = anyOf(
    [
      ['a colour', 'red', /^red/],
      ['a number', 'route 66', /\d+$/],
    ],
    'i',
  );
  expect(['RED wine', 'route 66', '66 red'].filter((text) => pattern.test(text))).toEqual(['RED wine', 'route 66']);
});
