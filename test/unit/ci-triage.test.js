import { classify } from '../../services/loops/catalogue/ci-failure-triage/classify.ts';
import { namedFiles } from '../../services/loops/catalogue/ci-failure-triage/culprits.ts';
import { failureIn } from '../../services/loops/catalogue/ci-failure-triage/failure.ts';
import { isAbout } from '../../services/loops/catalogue/ci-failure-triage/recall.ts';
import { withOpinion } from '../../services/loops/catalogue/ci-failure-triage/second-opinion.ts';
import { safeLog } from '../../services/loops/long-text.ts';
import { anyText, fc, holdsAsync } from '../support/properties.js';

const filler = (count, word = 'building') => Array.from({ length: count }, (_, index) => `${word} part ${index}`);
const EXIT = '##[error]Process completed with exit code 1.';
const read = async (...lines) => failureIn(await safeLog(lines.flat().join('\n')));
const numbered = (...texts) => texts.map((text, index) => ({ line: index + 1, text }));

describe('the excerpt', () => {
  test("is the failed step's own error, however far above the exit line", async () => {
    const { excerpt, command, cause } = await read(
      ['##[group]Run make tools', '##[endgroup]', 'probe.c:1:1: error: no such header', ...filler(50)],
      ['##[group]Run go test ./...', 'echo "error: unused"', '##[endgroup]', ...filler(100)],
      ['--- FAIL: TestRound (0.00s)', '    round_test.go:12: got 2, want 3', ...filler(500, 'ok'), EXIT],
      ['Post job cleanup.', 'fatal: not a git repository'],
    );
    expect(cause).toEqual({ line: 158, text: 'round_test.go:12: got 2, want 3' });
    expect(excerpt.text.split('\n')[158 - excerpt.startLine]).toContain('want 3');
    expect(command).toBe('go test ./...');
  });

  describe('where nothing looks like an error', () => {
    const exit = ['The command "if true; then', '  ./check', 'fi" exited with 1.'];
    const failure = () => read(filler(100), exit, filler(100, 'uploading'));

    test('ends with the failed command', async () => {
      expect((await failure()).excerpt).toMatchObject({ startLine: 62, endLine: 101 });
    });

    test('gives no symptom', async () => expect((await failure()).symptom).toBeUndefined());

    test('gives no signature', async () => expect((await failure()).signature).toBeNull());
  });

  test('is the same however the log was saved', async () => {
    const lines = [...filler(60), 'src/a.ts(3,1): error TS2304: Cannot find name b', ...filler(60), EXIT];
    const dressed = [
      (line) => `2025-01-02T03:04:05.6789012Z \x1b[31m${line}\x1b[0m\r`,
      (line) => `test\tRun tests\t2025-01-02T03:04:05.6789012Z ^[[31m${line}^[[0m`,
      (line) => `\ufeff 10%\r 99%\r\x1b[K${line}\0`,
    ];
    for (const dress of dressed) expect(await read(lines.map(dress))).toEqual(await read(lines));
  });

  test('is a range of at most 40 lines of the log', async () => {
    const line = fc.oneof(
      anyText,
      fc.constantFrom('', '\r', '\x1b[', 'error: x', 'FAIL a', EXIT, '$ a', '##[group]Run a', '##[endgroup]'),
      fc.constantFrom('The command "a" exited with 1.', 'The command "a', 'b" exited with 0.', '##[error]a'),
    );
    await holdsAsync(fc.array(line, { maxLength: 120, size: 'max' }), async (lines) => {
      const count = lines.join('\n').split('\n').length;
      const { startLine, endLine, text } = (await read(lines)).excerpt;
      expect(startLine).toBeGreaterThanOrEqual(1);
      expect(endLine).toBeGreaterThanOrEqual(startLine);
      expect(endLine).toBeLessThanOrEqual(count);
      expect(endLine - startLine).toBeLessThan(40);
      expect(text.split('\n')).toHaveLength(endLine - startLine + 1);
    });
  });
});

test('a key leaves its lines empty, wherever in a long log it stands', async () => {
  const edge = (word) => `-----${word} RSA PRIVATE KEY-----`;
  const key = [edge('BEGIN'), ...Array(20).fill('c2VjcmV0'.repeat(8)), edge('END')];
  const secrets = [...key.map((line) => `2025-01-02T03:04:05.678Z ${line}`), `\x1b[1mghp_${'A1'.repeat(18)}`];
  for (const before of [0, 2600, 2612, 2620]) {
    const padding = Array(before).fill('.'.repeat(99));
    const lines = (await safeLog([...padding, ...secrets, 'after'].join('\n'))).split('\n');
    expect(lines.slice(before)).toEqual(['[REDACTED]', ...Array(21).fill(''), '[REDACTED]', 'after']);
  }
});

test.each([
  ['regression', '● cart › adds tax', '  expect(received).toBe(expected)'],
  ['regression', 'error[E0425]: cannot find value `rate` in this scope'],
  ['regression', "Error: Cannot find module './tax.js'"],
  ['regression', 'dial tcp: Connection refused', 'AssertionError: 2 != 3'],
  ['regression', '● retries after ECONNRESET', '  TypeError: next is not a function'],
  ['regression', "AssertionError: expected 'ETIMEDOUT' to equal 'ok'"],
  ['dependency', 'npm ERR! code ERESOLVE', 'npm ERR! ERESOLVE unable to resolve dependency tree'],
  ['dependency', "E   ModuleNotFoundError: No module named 'yaml'"],
  ['dependency', 'ERROR: No matching distribution found for left-pad==9'],
  ['environmental', '[ERROR] Could not resolve dependencies for project shop: Connection timed out'],
  ['environmental', 'write /tmp/a: no space left on device'],
  ['environmental', 'No output has been received in the last 10m0s'],
  ['flaky', 'thrown: "Exceeded timeout of 5000 ms for a test."'],
  ['flaky', 'FAILED test_a.py::test_b', 'test_b passed on retry 2'],
  [undefined, '✓ reports ENOSPC', 'Tests: 0 failed, 3 passed'],
])('the log alone says %s of %j', async (expected, ...lines) => {
  expect((await read(filler(5), lines, EXIT)).symptom?.classification).toBe(expected);
});

test.each([
  [['TestTax/zero'], '--- FAIL: TestTax (0.00s)', '    --- FAIL: TestTax/zero (0.00s)'],
  [['t/a.py::Tax::test_b'], '____ Tax.test_b ____', 'FAILED t/a.py::Tax::test_b - assert 1 == 2'],
  [['cart › adds tax'], '  ✕ adds tax (3 ms)', '  ● cart › adds tax'],
  [['tax::rounds'], 'test tax::rounds ... FAILED', '---- tax::rounds stdout ----'],
  [['rounds(shop.TaxTest)'], 'rounds(shop.TaxTest)  Time elapsed: 0.02 sec  <<< FAILURE!'],
  [['tax rounds'], '  1 failing', '  1) tax rounds:'],
  [[], '  1) Install the tools', 'not ok 3 - later # TODO'],
])('finds the failing tests %j', async (names, ...lines) => {
  expect((await read(lines, EXIT)).tests.map(({ name }) => name)).toEqual(names);
});

describe('the files that a log names', () => {
  const lines = numbered(
    '  at round (D:\\a\\shop\\shop\\src\\tax.js:4:9)',
    '  at run (/home/runner/work/shop/shop/node_modules/runner/index.js:1:1)',
    '    round_test.go:12: got 2',
  );
  const places = (paths) => namedFiles(lines, paths).map(({ path, line }) => `${path}:${line}`);

  test('leave out installed packages', () => expect(places()).toEqual(['src/tax.js:4', 'round_test.go:12']));

  test('are given by their paths in the repository', () => {
    expect(places(['index.js', 'tax.js', 'src/tax.js', 'pkg/round_test.go'])).toEqual([
      'src/tax.js:4',
      'pkg/round_test.go:12',
    ]);
  });
});

describe('a signature', () => {
  const of = async (name, message) => (await read(`--- FAIL: ${name}`, message, EXIT)).signature;
  const first = () => of('TestA (0.1s)', '/a/b/x.go:3:1: undefined: rate');

  test('is the same with other times, line numbers and folders', async () => {
    expect(await of('TestA (2.5s)', '/c/x.go:41:1: undefined: rate')).toBe(await first());
  });

  test('differs for another test', async () => {
    expect(await of('TestB (0.1s)', '/a/b/x.go:3:1: undefined: rate')).not.toBe(await first());
  });

  test('differs for another error', async () => {
    expect(await of('TestA (0.1s)', '/a/b/x.go:3:1: undefined: tax')).not.toBe(await first());
  });
});

describe('history', () => {
  const symptom = (classification) => ({ classification, confidence: 'medium', reason: 'So it says', line: 1 });
  const on = (branch, more) => ({ runId: 'run_a', ciRun: { branch, commit: 'abc' }, ...more });
  const usual = {
    symptom: symptom('regression'),
    tests: [{ name: 'a' }],
    files: [{ path: 'tax.js' }],
    branch: 'mine',
    passedOnRerun: null,
    changedFiles: null,
    earlier: [],
  };
  test.each([
    ['unknown low', { symptom: undefined }],
    ['regression high', { changedFiles: ['tax.js'] }],
    ['regression high', { changedFiles: ['pkg/tax.go'], files: [{ path: 'pkg/tax_test.go' }] }],
    ['flaky high', { changedFiles: ['tax.js'], passedOnRerun: { id: 1 } }],
    ['environmental high', { symptom: symptom('dependency'), passedOnRerun: { id: 1 } }],
    ['dependency medium', { changedFiles: ['package.json', 'package-lock.json'] }],
    ['regression medium', { changedFiles: ['cart.js', 'package-lock.json'] }],
    ['environmental medium', { symptom: symptom('environmental'), changedFiles: ['go.sum'] }],
    ['flaky medium', { earlier: [on('a'), on('b')] }],
    ['flaky medium', { earlier: [on('mine', { passedOnRerun: { id: 1 } })] }],
    ['regression medium', { earlier: [on('a'), on('a'), on('mine')] }],
    ['regression medium', { earlier: [on('a'), on('b')], tests: [] }],
    ['regression medium', { earlier: [on('a'), on('main', { isInherited: true })] }],
  ])('gives %s for %j', (expected, facts) => {
    const { classification, confidence } = classify({ ...usual, ...facts });
    expect(`${classification} ${confidence}`).toBe(expected);
  });
});

describe("a model's opinion", () => {
  const excerpt = { startLine: 7, endLine: 8, text: 'starting\nthe licence server said no' };
  const opinion = { classification: 'environmental', explanation: 'No licence.', quote: 'licence server' };
  const verdict = (classification, confidence) => ({ classification, confidence, evidence: [] });

  test('decides where the rules are unsure', () => {
    expect(withOpinion(verdict('unknown', 'low'), opinion, excerpt)).toMatchObject({
      classification: 'environmental',
      evidence: [{ kind: 'model', line: 8 }],
    });
  });

  test('does not overrule rules that are sure', () => {
    expect(withOpinion(verdict('flaky', 'high'), opinion, excerpt).classification).toBe('flaky');
  });

  test('is ignored if its quote is not in the excerpt', () => {
    expect(withOpinion(verdict('unknown', 'low'), { ...opinion, quote: 'disk is full' }, excerpt)).toBeUndefined();
  });
});

test('a memory that shares a name with the failure is recalled', () => {
  expect(isAbout('npm ERR! code ERESOLVE', 'ERESOLVE goes away with an override')).toBe(true);
});

test('a memory that shares only the words of any failure is not recalled', () => {
  expect(isAbout('Error: test failed with exit code 1', 'A failed test gives an error and an exit code')).toBe(false);
});
