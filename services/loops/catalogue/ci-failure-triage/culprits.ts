import { isGenerated } from '#checkout/paths';
import { anyOf, type NamedPattern } from '#contracts/patterns';
import { HARMLESS, WARNING } from './signs.ts';

const MAX_REPORTED = 20;

export interface LogLine {
  line: number;
  text: string;
}

export interface FailingTest {
  name: string;
  /** The line of the log that names the test. */
  line: number;
}

export interface NamedFile {
  path: string;
  /** The line within the file, if the log gives one. */
  line: number | null;
  logLine: number;
}

/** How test runners name a test that failed. Each pattern captures the name, and the first that matches counts. */
export const FAILED_TEST_NAMES: NamedPattern[] = [
  ['Go', '--- FAIL: TestTax (0.00s)', /^\s*--- FAIL: (\S+)/],
  ["pytest's summary", 'FAILED t/tax.py::test_rounds', /^(?:FAILED|ERROR) (\S+\.py(?:::[^\s[]+(?:\[[^\]]*\])?)?)/],
  ["pytest's progress", 't/tax.py::test_rounds FAILED', /^(\S+\.py::\S+) (?:FAILED|ERROR)\b/],
  ["pytest's heading", '____ test_rounds ____', /^_{3,200} (?!ERROR |summary)(\w\S*) _{3}/],
  ['unittest', 'FAIL: test_rounds (shop.TaxTest)', /^(?:FAIL|ERROR): (\w+ \([\w.]+\))/],
  ["Cargo's progress", 'test tax::rounds ... FAILED', /^test (\S+) \.\.\. FAILED/],
  ["Cargo's heading", '---- tax::rounds stdout ----', /^---- (\S+) stdout ----/],
  ['nextest', '  FAIL [ 0.01s] shop tax::rounds', /^\s*FAIL \[[^\]]{1,20}\] (?:\([^)]{1,20}\) )?(.+)/],
  ['Jest', '  ● cart › adds tax', /^\s*● (?!Console|Test suite failed|Validation|Deprecation)(.+)/],
  ['Vitest', ' FAIL  cart.test.ts > adds tax', /^\s*FAIL +\S+ > (.+)/],
  [
    'a cross before the name',
    '  ✕ adds tax (3 ms)',
    /^\s*[✗✘✕] (?!\d+ (?:problem|error|test))(.+?)(?:, .*| \([\d.]+ ?m?s\))?$/,
  ],
  ['TAP', 'not ok 4 - adds tax', /^\s*not ok \d+ (?:- )?([^#]+)$/],
  [
    'Maven Surefire',
    'rounds(shop.TaxTest)  Time elapsed: 0.1 s  <<< FAILURE!',
    /^(?:\[ERROR\] )?(\S+)(?: --)? {1,2}Time elapsed: .{1,30}<<< /,
  ],
  ['Gradle', 'TaxTest > rounds FAILED', /^(\S+ > .+) FAILED$/],
  ['ScalaTest', '[info] - rounds up *** FAILED ***', /^(?:\[info\] )?- (.+) \*\*\* FAILED \*\*\*/],
  ['RSpec', 'rspec ./spec/tax_spec.rb:3 # Tax rounds up', /^rspec \S+ # (.+)/],
  ['PHPUnit', '1) TaxTest::testRounds', /^\d+\) ([\w\\]+::\w+)/],
  ['GoogleTest', '[  FAILED  ] Tax.Rounds', /^\[ {2}FAILED {2}\] ([\w/]+\.[\w/]+)/],
  ['xUnit', '  Shop.Tax.Rounds [FAIL]', /^\s*(?:\[xUnit[^\]]{0,40}\] +)?(\S+) \[FAIL\]/],
  ['dotnet test', '  Failed Shop.Tax.Rounds [3 ms]', /^\s*Failed ([\w.]+) \[\d/],
  ['Pester', '  [-] Rounds up 12ms', /^\s*\[-\] (.+?) [\d.]+m?s$/],
  ['Tasty', '  rounds up:    FAIL', /^\s*(\w[^:]{0,200}): {2,200}FAIL\b/],
];
/** Mocha and RSpec number their failures: `  1) cart adds tax:`. Any list looks like that, so it is a last resort. */
const NUMBERED_FAILURE = /^ {2,12}\d+\) (?!Failure:|Error:)(.{3,200}?):?$/;
/** The heading above that list: `2 failing` or `Failures:`. */
const FAILURES_HEADING = /^\s*(?:\d+ failing\b|Failures:$)/;

export function failingTests(lines: LogLine[]): FailingTest[] {
  const found = (patterns: RegExp[]): FailingTest[] =>
    lines.flatMap(({ line, text }) => {
      const name = patterns.reduce<string | undefined>(
        (name, pattern) => name ?? pattern.exec(text)?.slice(1).find(Boolean),
        undefined,
      );
      return name ? { name: name.trim().slice(0, 200), line } : [];
    });
  const named = found(FAILED_TEST_NAMES.map(([, , pattern]) => pattern));
  const hasHeading = lines.some(({ text }) => FAILURES_HEADING.test(text));
  const tests = distinct(
    named.length === 0 && hasHeading ? found([NUMBERED_FAILURE]) : named,
    ({ name }) => name,
  ).slice(0, 5 * MAX_REPORTED);
  // A runner often names a test twice, once with its file or suite.
  const isPartOf = (short: string, long: string): boolean =>
    long.startsWith(`${short}/`) ||
    ['::', ' '].some((joint) => long.replace(/(?<!\.py)::/g, '.').endsWith(joint + short));
  return tests.filter(({ name }) => !tests.some((other) => isPartOf(name, other.name))).slice(0, MAX_REPORTED);
}

/** Captures a path and, if one follows, its line: `src/tax.js:4`, `Tax.cs(4,9)` or `"tax.py", line 4`. */
const PATH_AND_LINE =
  /(?<![\w./@+:-])((?:[A-Z]:)?[\w./@+-]{1,300}\.[a-zA-Z]\w{0,9})(?![\w/.-])(?:(?::\[?|\(|", line | line )(\d{1,7}))?/g;
/** Without a list of the repository's files, only a path with one of these extensions is taken for a file. */
const SOURCE_FILE =
  /\.(?:[cm]?[jt]sx?|pyx?|go|rs|rb|php|java|kts?|scala|swift|cs|c|cc|cpp|h|hpp|mm?|exs?|erl|hs|clj|coffee|dart|lua|p[lm]|R|sh|sql|vue|svelte|s?css|md|ya?ml|toml|json|tex)$/;

export const INSTALLED_FILE = anyOf([
  [
    'a Python, Ruby or Go package',
    '/env/site-packages/yaml/load.py',
    /(?:^|\/)(?:(?:site|dist)-packages|gems|pkg\/mod)\//,
  ],
  ["a tool's cache", '/home/ci/.cargo/registry/lib.rs', /(?:^|\/)\.(?:cargo|rustup|nvm|rvm|m2|cache|travis)\//],
  ["Actions' own folders", '/work/_actions/setup/index.js', /(?:^|\/)(?:hostedtoolcache|_temp|_actions)\//],
  ['a system folder', '/usr/include/stdio.h', /^\/(?:usr(?!\/src)|opt|lib|rustc)\//],
  ["Node's own modules", 'internal/timers.js', /^internal\/.*\.js$/],
]);

/** Lines that name files which are not to blame. */
export const BLAMELESS_LINE = anyOf([
  ['a command that Travis quotes', 'The command "sh ci/run.sh" exited with 1.', /^The command "/],
  ["a compiler's progress", '[2 of 9] Compiling Tax (src/Tax.hs)', /\] Compiling /],
  [
    'a frame of the JVM or its tools',
    'at org.junit.Assert.fail(Assert.java:9)',
    /\bat (?:javax?|sun|jdk|scala|kotlin|org\.(?:junit|scalatest|gradle))\./,
  ],
]);

/** The part of a path that comes before the repository's root. */
export const CHECKOUT_FOLDER = anyOf([
  [
    'Actions, Travis and GitLab',
    '/builds/acme/shop/src/tax.js',
    /^(?:.*?\/(?:work|__w|travis\/build|builds)|[A-Z]:\/a)\/[^/]+\/[^/]+\//,
  ],
  ['CircleCI', '/home/circleci/project/src/tax.js', /^\/home\/circleci\/\w+\//],
  ['a relative path', '../src/tax.js', /^(?:\.\.?\/)+/],
]);

/**
 * Finds the files that the lines name. Given the repository's `paths`, it returns only those, as they are spelt there.
 */
export function namedFiles(lines: LogLine[], paths?: string[]): NamedFile[] {
  const byName = new Map<string, string[]>();
  for (const path of paths ?? []) {
    const name = nameOf(path);
    if (!byName.get(name)?.push(path)) byName.set(name, [path]);
  }
  const found = lines
    .filter(({ text }) => !HARMLESS.test(text) && !WARNING.test(text) && !BLAMELESS_LINE.test(text))
    .flatMap(({ line: logLine, text }) =>
      [...text.replaceAll('\\', '/').replaceAll('file://', '').matchAll(PATH_AND_LINE)].flatMap(
        ([, given = '', line]) => {
          if (INSTALLED_FILE.test(given) || isGenerated(given)) return [];
          const short = given.replace(CHECKOUT_FOLDER, '');
          const isSure = line !== undefined || (short.includes('/') && !short.startsWith('/'));
          const path = paths
            ? isSure && inRepository(short, byName.get(nameOf(short)))
            : isSure && SOURCE_FILE.test(short) && short;
          return path ? { path, line: line ? Number(line) : null, logLine } : [];
        },
      ),
    );
  const placedFirst = found.sort((a, b) => Number(a.line === null) - Number(b.line === null));
  return distinct(placedFirst, ({ path }) => path).slice(0, MAX_REPORTED);
}

const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** Finds the file that a log means, whose path may start in any folder above or below the repository's root. */
function inRepository(given: string, namesakes: string[] = []): string | undefined {
  const [longest] = namesakes.filter((path) => `/${given}`.endsWith(`/${path}`)).sort((a, b) => b.length - a.length);
  const below = namesakes.filter((path) => path.endsWith(`/${given}`));
  return longest ?? (below.length === 1 ? below[0] : undefined);
}

export function distinct<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[] {
  const seen = new Set<unknown>();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}
