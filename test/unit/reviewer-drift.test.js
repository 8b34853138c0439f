import { createTwoFilesPatch } from 'diff';
import { readDiff } from '../../services/loops/catalogue/reviewer-drift/changes.ts';
import { examine } from '../../services/loops/catalogue/reviewer-drift/examine.ts';
import { secondReading } from '../../services/loops/catalogue/reviewer-drift/second-reader.ts';
import { anyText, fc, holdsAsync } from '../support/properties.js';

const patch = (path, before, after) =>
  `diff --git a/${path} b/${path}\n${createTwoFilesPatch(`a/${path}`, `b/${path}`, before && `${before}\n`, after && `${after}\n`).replace(/^=+\n/, '')}`;
const adding = (path, line) => patch(path, 'start();', `start();\n${line}`);
const memoryOf = (memory, index) => ({
  id: `m${index}`,
  type: 'note',
  summary: '',
  sources: [],
  staleReason: null,
  ...(memory.text ? memory : { text: memory }),
});
const reviewOf = async (diff, memories = [], more = {}) => ({
  title: '',
  body: '',
  files: (await readDiff(diff)).files,
  memories: memories.map(memoryOf),
  ...more,
});
const found = async (kinds, ...given) =>
  (await examine(await reviewOf(...given))).findings.filter(({ kind }) => kinds.includes(kind));
const RULES = ['broken_rule', 'import_boundary'];

describe('a rule', () => {
  test.each([
    ['Never use console.log; use the logger.', 'src/a.ts', 'console.log(1);', '// console.log(1);'],
    ['Use date-fns instead of moment.', 'src/a.ts', "import dayjs from 'moment';", "say('one moment');"],
    ['Do not use `eval` or `new Function`', 'src/a.ts', 'const f = new Function(s);', 'evaluate(s);'],
    ['Never use floats for money', 'money.py', 'total = float(x)', 'total = Decimal(x)'],
    ['Prefer `pathlib` over `os.path`.', 'a.py', 'os.path.join(a)', 'os.pathsep'],
    ['- **FORBIDDEN** `except Exception:`', 'a.py', 'except Exception:', 'except KeyError:'],
    ['Avoid adding new `# noqa` comments.', 'a.py', 'x = 1  # noqa: E501', 'x = 1'],
    ['ONLY use uv, NEVER pip', 'ci.yml', '- run: pip install a', '- run: uv add a'],
    ['We don’t use lodash here', 'package.json', '"lodash": "^4",', '"ramda": "^1",'],
    ['Use `===`, not `==`.', 'a.js', 'if (a == b) c();', 'if (a === b) c();'],
    ['No `any` in production code.', 'src/a.ts', 'let a: any;', 'let many;'],
    [
      'src/ui must not import src/db.',
      'src/ui/a.ts',
      "import { q } from '../db/q.js';",
      "import { q } from '../api/dbx.js';",
    ],
    ['The UI layer should never depend on the db layer', 'src/ui/a.ts', "const q = require('@/db');", "import './b';"],
    [
      '`shop.models` must not import from `shop.views`',
      'shop/models/a.py',
      'from ..views import page',
      'from . import b',
    ],
    ['Do not import `internal/db` from `cmd/`.', 'cmd/a.go', '\t"github.com/acme/shop/internal/db"', '\t"fmt"'],
    ['Only `store/` may import `pg`.', 'web/a.ts', "import pg from 'pg';", "import '../store/a';"],
    [
      'Code in src/domain must not import from src/infra or src/web.',
      'src/domain/a.ts',
      "} from '../web/x';",
      "} from './x';",
    ],
  ])('%s', async (rule, file, breaking, keeping) => {
    expect(await found(RULES, adding(file, breaking), [rule])).toMatchObject([{ file, line: 2, memoryId: 'm0' }]);
    expect(await found(RULES, adding(file, keeping), [rule])).toEqual([]);
  });

  test.each([
    ['Never use floating point.', 'a.ts', 'floating();'],
    ['Use `logger` instead of `print`.', 'a.py', 'logger.info(1)'],
    ['Never use `fetch` outside `src/http/`.', 'src/http/a.ts', 'fetch(u);'],
    ['Never use `sleep()` in tests.', 'src/a.ts', 'sleep(1);'],
    ['Never use floats for money', 'plot.py', 'x = float(y)'],
    ['It is cached to avoid `reload()`.', 'a.ts', 'reload();'],
    ['src/ui must not import src/db.', 'src/api/a.ts', "import '../db/q.js';"],
    ['Use named exports, not `export *`, in package `index.ts` files.', 'src/all.ts', "export * from './a';"],
    [{ text: 'Use `let` instead of `var`', externalId: 'commit:github.com/acme/shop:1a2b' }, 'a.js', 'var a;'],
    ['Never use `var`.', 'README.md', 'var a;'],
    [{ text: 'Never use `var`.', sources: [{ path: 'web/AGENTS.md' }] }, 'api/a.js', 'var a;'],
    [{ text: 'Never use `var`.', type: 'documentation', sources: [{ path: 'docs/tutorial.md' }] }, 'a.js', 'var a;'],
  ])('%j does not reach %s', async (rule, file, line) => {
    expect(await found(RULES, adding(file, line), [rule])).toEqual([]);
  });

  test('is not broken anew by editing a line that broke it', async () => {
    expect(await found(RULES, patch('a.js', 'var a = b;', 'var a = c;'), ['Never use `var`.'])).toEqual([]);
  });
});

describe('changed behaviour', () => {
  const kinds = ['changed_behaviour'];
  const retries = patch('src/queue.ts', 'const MAX_RETRIES = 3;', 'const MAX_RETRIES = 8;');

  test('is a change to a value that a memory states', async () => {
    const memory = { text: 'The queue retries 3 times.', sources: [{ path: 'src/queue.ts' }] };
    expect(await found(kinds, retries, [memory])).toMatchObject([{ severity: 'high', memoryId: 'm0', line: 1 }]);
  });

  test('is a changed value in what claims to be a refactoring', async () => {
    expect(await found(kinds, retries, [], { title: 'Refactor the queue' })).toMatchObject([
      { severity: 'medium', memoryId: null },
    ]);
  });

  test('is not a value that a memory states of something else', async () => {
    expect(await found(kinds, retries, ['We have 3 regions.'], { title: 'Retry more often' })).toEqual([]);
  });

  const diff = patch('src/tax.ts', 'a();\nround(line);', 'a();\nround(total);');
  const at = (startLine) => [{ text: 'Tax is rounded per line.', sources: [{ path: 'src/tax.ts', startLine }] }];

  test('is an edit within anchored lines', async () => {
    expect(await found(kinds, diff, at(2))).toMatchObject([{ line: 2, memoryId: 'm0' }]);
  });

  test('is not an edit beside anchored lines', async () => {
    expect(await found(kinds, diff, at(1))).toEqual([]);
  });

  test('is the removal of an export that the description does not mention', async () => {
    const gone = patch('src/a.ts', 'a();\nexport function total() {}', 'a();');
    expect(await found(kinds, gone, [], { title: 'Speed up the cart' })).toHaveLength(1);
  });

  test.each([
    ['a();\nskip();\nb();\nc();\nd();', []],
    ['a();\nb();\nskip();\nc();\nd();', [3]],
    ['a();\nb();\nc();\nskip();\nd();', []],
    ['a();\nb();\n// Why\nc();\nd();', []],
    ['a();\n  b();\nc();\nd();', []],
  ])('is a line of code inserted between anchored lines: %j', async (after, lines) => {
    const memory = { text: 'Tax is rounded per line.', sources: [{ path: 'src/tax.ts', startLine: 2, endLine: 3 }] };
    const findings = await found(kinds, patch('src/tax.ts', 'a();\nb();\nc();\nd();', after), [memory]);
    expect(findings.map(({ line }) => line)).toEqual(lines);
  });
});

describe('missing tests', () => {
  const [kinds, logic] = [['missing_tests'], adding('src/cart.ts', 'if (empty) return 0;')];

  test('are found where logic changes', async () => {
    expect(await found(kinds, logic, ['Every fix needs a test.'], { paths: ['test/cart.test.ts'] })).toMatchObject([
      { file: 'src/cart.ts', line: 2, memoryId: 'm0', message: expect.stringContaining('test/cart.test.ts') },
    ]);
  });

  test('are not found for a comment', async () => {
    expect(await found(kinds, adding('src/cart.ts', '// Why'))).toEqual([]);
  });

  test('are not found where a test changes too', async () => {
    expect(await found(kinds, logic + adding('test/cart.test.ts', 'check();'))).toEqual([]);
  });
});

test.each([
  [
    'src/cors/index.ts',
    ['bench/index.test.ts', 'src/auth/index.test.ts', 'src/cors/index.test.ts'],
    'src/cors/index.test.ts',
  ],
  ['src/cors/index.ts', ['test/index.test.ts', 'test/cors.test.ts'], 'test/cors.test.ts'],
  ['src/cors/index.ts', ['src/auth/index.ts', 'src/auth/index.test.ts'], undefined],
  ['web/utils.ts', ['api/utils.ts', 'api/utils.test.ts'], undefined],
  ['shop/web/utils.py', ['tests/api/test_utils.py', 'tests/web/test_utils.py'], 'tests/web/test_utils.py'],
])('the test of %s among %j', async (path, paths, test) => {
  const [{ message }] = await found(['missing_tests'], adding(path, 'check(1);'), [], { paths: [path, ...paths] });
  expect(/`(.+)`/.exec(message)?.[1]).toBe(test);
});

describe('an unrelated file', () => {
  const diff =
    adding('src/cart.ts', 'roundTotal();') +
    adding('src/sum.ts', 'function roundTotal() {}') +
    adding('src/mail.ts', 'send();');

  test('is one that neither the description nor the other files lead to', async () => {
    expect(await found(['unrelated_change'], diff, [], { title: 'Fix the cart' })).toMatchObject([
      { file: 'src/mail.ts' },
    ]);
  });

  test('is not looked for without a description', async () => {
    expect(await found(['unrelated_change'], diff)).toEqual([]);
  });
});

describe('a sensitive change', () => {
  const diff =
    adding('src/auth/a.py', 'get(u, verify=False)') +
    adding('src/auth/b.py', 'b()') +
    adding('tests/auth/a.py', 'eval(a)');
  const ofSeverity = async (wanted) => (await found(['sensitive'], diff)).filter(({ severity }) => severity === wanted);
  const inCi = (line) => found(['sensitive'], adding('.github/workflows/ci.yml', line));

  test('is reported at each dangerous line outside tests', async () => {
    expect(await ofSeverity('high')).toMatchObject([{ line: 2 }]);
  });

  test('is reported once for an area, with the part of the path that shows it', async () => {
    expect(await ofSeverity('medium')).toMatchObject([
      { message: expect.stringMatching(/has `auth` in it.*\(auth\), here and in 1 more/) },
    ]);
  });

  test('is not a routine edit of CI', async () => expect(await inCi('node: 22')).toEqual([]));

  test('is an edit of what CI may do', async () => expect(await inCi('contents: write')).toHaveLength(1));
});

describe('a drift of the architecture', () => {
  const map = '- `src/db` imports none of the others\n- `src/ui` imports `src/db`';
  const diff =
    adding('src/db/a.ts', "import '../ui/a';") +
    adding('src/ui/a.ts', "import '../db/a';") +
    patch('src/mail/a.ts', '', 'a();');
  const keys = async (...memories) =>
    (await examine(await reviewOf(diff, memories, { paths: ['src/db/a.ts', 'src/ui/a.ts'] }))).drifts.map(
      ({ fact }) => fact.key,
    );

  test('is a new module or dependency', async () => expect(await keys(map)).toEqual(['src/db>src/ui', 'src/mail']));

  test('is not remembered if a rule forbids it', async () => {
    expect(await keys(map, 'db must not import ui')).toEqual(['src/mail']);
  });
});

test("a model's finding counts only with a real line and a memory's own words", async () => {
  const good = { file: 'a.ts', line: 2, memoryId: 'm0', quote: 'Handlers stay thin', why: 'It is not' };
  const findings = [good, { ...good, line: 9 }, { ...good, memoryId: 'm7' }, { ...good, quote: 'Handlers are short' }];
  const review = await reviewOf(adding('a.ts', 'work();'), ['Handlers stay thin.']);
  expect(await secondReading({ askModel: async () => JSON.stringify({ findings }) }, review)).toMatchObject([
    { line: 2, byModel: true },
  ]);
});

describe('a diff', () => {
  const diff = adding('a.ts', 'one();') + adding('b.ts', 'two();');

  test('reads the same with a BOM and CRLF', async () => {
    expect(await readDiff(String.fromCharCode(0xfeff) + diff.replaceAll('\n', '\r\n'))).toEqual(await readDiff(diff));
  });

  test('reads the same with spaces after its end', async () => {
    expect(await readDiff(`${diff}   \n`)).toEqual(await readDiff(diff));
  });

  test('loses only the file that is cut off', async () => {
    expect(await readDiff(diff.replace('+1,2 @@', '+1,9 @@'))).toMatchObject({
      files: [{ path: 'b.ts' }],
      unreadable: [expect.stringContaining('a.ts')],
    });
  });

  const lines = fc.array(fc.oneof(fc.constantFrom('a', 'b', '', '"""', '-- c'), fc.string()), { minLength: 1 });
  const patchOf = (before, after) => patch('a.py', before.join('\n'), after.join('\n'));

  test('gives each added line its number in the new file', () =>
    holdsAsync(lines, lines, async (before, after) => {
      const { files } = await readDiff(patchOf(before, after));
      for (const { number, text } of files[0].added) expect(after[number - 1]).toBe(text);
    }));

  test('can be examined against any rule and title', () =>
    holdsAsync(lines, lines, anyText, async (before, after, text) => {
      const review = await reviewOf(patchOf(before, after), [`Never use \`${text}\` in ${text}`], { title: text });
      for (const { line } of (await examine(review)).findings) expect(line).toBeGreaterThan(0);
    }));
});
