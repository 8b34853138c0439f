import { anchorOf, fingerprintAt } from '#checkout/anchors/anchor';
import { Code } from '#checkout/anchors/code';
import { diffOf } from '#checkout/anchors/diff';
import { decode, encode } from '#checkout/anchors/fingerprint';
import { locate } from '#checkout/anchors/locate';
import { LIMITS } from '#contracts';
import { redactSecrets } from '#contracts/secrets';
import { anyText, fc, holds, holdsAsync } from '../support/properties.js';

const treeOf = (files) => ({
  commit: 'earlier',
  entry: async (path) => (path in files ? { isFolder: false, code: new Code(files[path]) } : null),
  paths: async () => Object.keys(files),
});

/** Anchors lines of the first file, and looks for them in the later files. */
async function find(before, [startLine, endLine], after, { history = true } = {}) {
  const place = { path: Object.keys(before)[0], startLine, endLine };
  const anchor = anchorOf({ ...place, fingerprint: await fingerprintAt(treeOf(before), place) });
  const changedSince = async () => Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
  const { state, place: now } = await locate(
    anchor,
    { ...treeOf(after), changedSince },
    history ? treeOf(before) : null,
  );
  return [state, now?.path, now?.startLine && `${now.startLine}-${now.endLine}`].filter(Boolean).join(' ');
}

const HEAD = "import { rates } from './rates.js';\nconst ROUNDING = 'half-even';\n";
const TAX =
  'function taxOf(amount, country) {\n  const rate = rates.lookup(country, ROUNDING);\n  return amount * rate;\n}\n';
const TAIL = 'export function totalOf(order) {\n  return order.lines.reduce(addLine, 0);\n}\n';
const FILE = HEAD + TAX + TAIL;
const EDITED = TAX.replace('amount * rate', 'amount * rate + 1');
const OTHER = 'export const currencies = new Set(["EUR", "USD"]);\n';

describe.each([true, false])('a function, with history: %s', (history) => {
  test.each([
    ['untouched', { 'a.js': FILE }, 'fresh a.js 3-6'],
    ['saved on Windows', { 'a.js': `\ufeff${FILE.replaceAll('\n', '\r\n').replaceAll('  ', '\t')}` }, 'fresh a.js 3-6'],
    [
      'wrapped anew',
      { 'a.js': FILE.replace('(country, ROUNDING)', '(\n    country,\n    ROUNDING,\n  )') },
      'fresh a.js 3-9',
    ],
    ['joined to its neighbours', { 'a.js': FILE.replaceAll('\n', ' ') }, 'moved a.js 1-1'],
    ['shifted', { 'a.js': `// Tax\n\n${FILE}` }, 'moved a.js 5-8'],
    ['reordered', { 'a.js': HEAD + TAIL + TAX }, 'moved a.js 6-9'],
    ['renamed', { 'b.js': FILE }, 'moved b.js 3-6'],
    ['moved out', { 'a.js': `${HEAD}import './b.js';\n${TAIL}`, 'b.js': OTHER + TAX }, 'moved b.js 2-5'],
    ['edited', { 'a.js': HEAD + EDITED + TAIL }, 'changed a.js 3-6'],
    ['edited along with its neighbours', { 'a.js': OTHER + EDITED + OTHER }, 'changed a.js 2-5'],
    ['edited after it was copied', { 'a.js': HEAD + EDITED + TAIL, 'b.js': TAX }, 'changed a.js 3-6'],
    ['edited, with a copy below', { 'a.js': HEAD + EDITED + TAIL + TAX }, 'changed a.js 3-6'],
    ['commented out', { 'a.js': HEAD + TAX.replace(/^(?=.)/gm, '// ') + TAIL }, 'changed a.js 3-6'],
    ['cut out', { 'a.js': HEAD + TAIL }, 'missing'],
    ['deleted with its file', { 'b.js': OTHER }, 'missing'],
  ])('is looked for after it was %s', async (_, after, expected) => {
    expect(await find({ 'a.js': FILE }, [3, 6], after, { history })).toBe(expected);
  });
});

describe('a function with a twin', () => {
  const before = { 'a.js': FILE, 'b.js': OTHER + TAX };

  test('is missing if only the twin is left', async () => {
    expect(await find(before, [3, 6], { 'a.js': HEAD + TAIL, 'b.js': `\n${OTHER}${TAX}` })).toBe('missing');
  });

  test('is missing if only the twin is left, in a renamed file', async () => {
    expect(await find(before, [3, 6], { 'a.js': HEAD + TAIL, 'c.js': OTHER + TAX })).toBe('missing');
  });

  test('is followed to the renamed file that is most like its own', async () => {
    expect(await find(before, [3, 6], { 'c.js': OTHER + TAX, 'd.js': FILE })).toBe('moved d.js 3-6');
  });

  test('is followed to its own edited copy rather than to the twin', async () => {
    expect(await find(before, [3, 6], { 'b.js': OTHER + TAX, 'd.js': HEAD + EDITED + TAIL })).toBe('changed d.js 3-6');
  });
});

describe('a short line that occurs twice', () => {
  const guard = (name, result = 'null') =>
    `function ${name}(key) {\n  if (!${name}s.has(key))\n    return ${result};\n  use(${name}s, key);\n}\n`;
  const before = { 'a.js': guard('user') + guard('team') };

  test('has changed if it is edited', async () => {
    expect(await find(before, [8, 8], { 'a.js': guard('user') + guard('team', '0') })).toBe('changed a.js 8-8');
  });

  test('is fresh if the other is edited', async () => {
    expect(await find(before, [8, 8], { 'a.js': guard('user', '0') + guard('team') })).toBe('fresh a.js 8-8');
  });

  test('moves with its surroundings', async () => {
    expect(await find(before, [8, 8], { 'a.js': guard('team') + guard('user') })).toBe('moved a.js 3-3');
  });

  test('is missing if its surroundings are gone', async () => {
    expect(await find(before, [8, 8], { 'a.js': guard('user'), 'b.js': 'stop();\nreturn null;\n' })).toBe('missing');
  });
});

test.each([
  ['a longer line', 'a.js', 'limit = 1\n', 'limit = 1 + spare\n', 'changed'],
  ['two words made one', 'a.js', 'return value\n', 'returnvalue\n', 'changed'],
  ['a comment wrapped anew', 'a.js', '// Rounds half\n// to even\n', '// Rounds\n// half to even\n', 'fresh'],
  ['a last entry that gains a comma', 'a.json', '"a": 1\n', '"a": 1,\n"b": 2\n', 'fresh'],
  ['accents decomposed', 'a.md', 'caf\u00e9\n', 'cafe\u0301\n', 'fresh'],
  ['Chinese wrapped anew', 'a.md', '发布之前\n清空缓存\n', '发布\n之前清空缓存\n', 'fresh'],
  ['Python indented deeper', 'a.py', 'if a:\n  b()\n  c()\n', 'if a:\n    b()\n    c()\n', 'fresh'],
  ['Python that leaves its block', 'a.py', 'if a:\n  b()\n  c()\n', 'if a:\n  b()\nc()\n', 'changed'],
])('%s: %s from %j to %j is %s', async (_, path, before, after, state) => {
  const lines = [1, before.split('\n').length - 1];
  expect((await find({ [path]: before }, lines, { [path]: after })).split(' ')[0]).toBe(state);
});

describe('an anchor to a whole file', () => {
  const whole = (after) => find({ 'a.js': FILE }, [], after);

  test('is fresh if only white space changes', async () => {
    expect(await whole({ 'a.js': `\n${FILE.replaceAll('  ', '    ')}` })).toBe('fresh a.js');
  });

  test('has changed if the file grows', async () => {
    expect(await whole({ 'a.js': FILE + OTHER })).toBe('changed a.js');
  });

  test('follows a rename', async () => {
    expect(await whole({ 'b.js': FILE })).toBe('moved b.js');
  });

  test('follows a rename with an edit', async () => {
    expect(await whole({ 'b.js': FILE + OTHER })).toBe('changed b.js');
  });

  test('is missing if no file is like it', async () => {
    expect(await whole({ 'b.js': OTHER })).toBe('missing');
  });
});

describe('for any lines of a file full of repeats', () => {
  const line = fc.constantFrom('}', 'return null;', 'if (a) {', 'call(a, b);', 'const total = sum(prices);', 'a = 1');
  const region = fc
    .tuple(fc.array(line, { minLength: 1, maxLength: 40, size: 'max' }), fc.nat(), fc.nat(5))
    .map(([lines, first, more]) => {
      const start = (first % lines.length) + 1;
      return { lines, start, end: Math.min(lines.length, start + more) };
    });
  const file = (lines) => ({ 'a.js': `${lines.join('\n')}\n` });

  test('the anchor follows its lines, whatever white space they gain', () =>
    holdsAsync(region, fc.nat(3), async ({ lines, start, end }, added) => {
      const after = [...Array(added).fill('setUp();'), ...lines.map((text) => `\t${text.replaceAll(' ', '  ')} \r`)];
      expect(await find(file(lines), [start, end], file(after))).toBe(
        `${added ? 'moved' : 'fresh'} a.js ${start + added}-${end + added}`,
      );
    }));

  test('an edit is flagged, whatever twins the lines have', () =>
    holdsAsync(region, fc.nat(), async ({ lines, start, end }, pick) => {
      const edited = lines.with(start - 1 + (pick % (end - start + 1)), 'somethingElse();');
      const twin = { 'b.js': file(lines)['a.js'] };
      expect(await find({ ...file(lines), ...twin }, [start, end], { ...file(edited), ...twin })).toMatch(
        /^(changed|missing)/,
      );
    }));
});

describe('a fingerprint of any text', () => {
  const always = (check) =>
    holdsAsync(anyText, async (text) => {
      check(await fingerprintAt(treeOf({ 'a.py': `x ${text}` }), { path: 'a.py', startLine: 1 }));
    });

  test('is short', () => always((fingerprint) => expect(fingerprint.length).toBeLessThan(300)));

  test('reads back', () => always((fingerprint) => expect(encode(decode(fingerprint))).toBe(fingerprint)));

  test('is not taken for a secret', () =>
    always((fingerprint) => expect(redactSecrets(fingerprint).redactions).toBe(0)));
});

test('other text is not read as a fingerprint', () => holds(anyText, (text) => expect(decode(text)).toBeNull()));

describe('a diff', () => {
  const side = (startLine, ...lines) => ({ place: { path: 'a.js', startLine }, lines });

  test("has its files' line numbers", () => {
    expect(diffOf(side(10, 'a', 'b'), side(20, 'a', 'c'))).toBe('--- a.js\n+++ a.js\n@@ -10,2 +20,2 @@\n a\n-b\n+c');
  });

  test('shows lines that are gone as a removed file', () => {
    expect(diffOf(side(10, 'a'), {})).toBe('--- a.js\n+++ /dev/null\n@@ -10,1 +0,0 @@\n-a');
  });

  test('keeps to the limit', () => {
    holds(fc.nat(20_000), (length) => {
      expect(diffOf(side(1, 'a'), side(1, 'b'.repeat(length))).length).toBeLessThanOrEqual(LIMITS.diffCharacters);
    });
  });
});

describe('a diff of secrets', () => {
  const [kind, token] = ['PRIVATE KEY', ['sk', 'live', 'q7Zk4Rw9Lp2xV8mT3cN6b5Yd'].join('_')];
  const side = (...lines) => ({ place: { path: 'keys' }, lines });

  test('does not show the middle of a private key', () => {
    const body = Array.from({ length: 12 }, (_, line) => `KeyMaterial${line}`.repeat(5));
    const key = (lines) => [`-----BEGIN ${kind}-----`, ...lines, `-----END ${kind}-----`];
    expect(diffOf(side(...key(body)), side(...key(body.with(6, 'OtherMaterial'))))).toBe(
      '--- keys\n+++ keys\nNo difference to show: secrets are left out.',
    );
  });

  test('does not show a token behind its minus sign', () => {
    expect(diffOf(side('a', token), side('a'))).toBe('--- keys\n+++ keys\n@@ -1,2 +1,1 @@\n a\n-[REDACTED]');
  });
});
