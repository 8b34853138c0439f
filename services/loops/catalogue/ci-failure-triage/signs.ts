// Rates how strongly one line of a log says what went wrong. The patterns cover common compilers, test runners and
// installers.
import { anyOf, type NamedPattern } from '#contracts/patterns';

/** A line that matches none of these gets no weight. Most lines stop here, which keeps a long log fast to read. */
export const WORTH_WEIGHING = anyOf(
  [
    ['a word for failure', 'Build failed', /err|fail|fatal|panic|exception|traceback|warning|went wrong/],
    ['a word for a failed check', 'expected 2', /assert|expect|conflict|violat|mismatch/],
    ['a negation', 'cannot open it', /not |n't|no |unable|cannot|invalid|denied|refused|missing|undefined|unresolved/],
    ['a word for a stopped process', 'timed out', /time[d ]*out|kill|abort|fault|exceeded|crash/],
    ["a test runner's mark", '✕ adds tax', /[✗✘✕✖×❌●⨯]|^E |^\s*\d+\) |^___|^!|\*\*\*|\[-\]/],
    ["a diff's header", '@@ -1 +1 @@', /^---|^\+\+\+|^@@/],
    ['a line number', 'tax.go:12: got 2', /:\d+:/],
  ],
  'i',
);

/** Lines that may hold a word such as "error" and yet report no failure. */
export const HARMLESS = anyOf(
  [
    ['a pass, before the name', 'ok 3 rejects an invalid cart', /^\W{0,12}(?:ok|pass(?:ed)?|✓|✔|√)[\s:]|[✓✔√] /],
    [
      'a pass, after the name',
      'test_error PASSED [ 40%]',
      /\b(?:ok|passed|skipped|xfail)(?: +[[(][^\])]{0,20}[\])]\.?)?$|: OK\b/,
    ],
    ['Go starting a test', '=== RUN   TestTimeout', /^\s*=== (?:RUN|PAUSE|CONT) /],
    [
      'a probe of Autoconf or CMake',
      'checking for strerror... no',
      /^\s*(?:checking|-- (?:Performing|Looking|Check)) /,
    ],
    [
      "an installer's progress",
      'Compiling quick-error v1.0.0',
      /^\s*(?:Compiling|Download(?:ing|ed)|Installing|Unpacking|Fetching|Get:\d+|Setting up|Selecting|Preparing) /,
    ],
    ['files being copied', 'copying shop/errors.py', /^\s*(?:copying|creating|inflating:|adding) /],
    ["a package manager's notice", 'npm WARN missing script', /^\s*npm (?:WARN|http|info|notice)|\bunmet peer /],
    [
      "a CI service's own line",
      '##[group]Report errors',
      /^\s*(?:\[(?:debug|command)\]|##\[(?:group|debug|command)\])/,
    ],
    ['a command that the shell echoes', '+ grep error build.log', /^\s*[$+] /],
  ],
  'i',
);

/** Words for failure that report none. They are blanked before the rest of their line is weighed. */
export const INCIDENTAL_WORDS = anyOf(
  [
    ['a count of zero', '0 tests failed', /\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*)/],
    ['a total of zero', 'Errors: 0', /\b(?:errors?|fail\w*)\s?[:=]\s{0,9}0\b/],
    [
      'the end of a name or flag',
      'gcc -Werror',
      /(?<=[\w][/_-]|\s-|\s--|-W)(?:errors?|fail\w{0,9}|exceptions?|timeout)/,
    ],
    ['the start of a name', 'errors.py', /\b(?:errors?|fail\w{0,9}|exceptions?)(?=[/_-]\w|\.[a-z]{1,5}\b)/],
  ],
  'gi',
);

/** A test runner says that one test failed. */
export const FAILED_TEST = anyOf([
  ['Go', '--- FAIL: TestTax (0.00s)', /^\s*--- FAIL: /],
  ['the verdict before the name', 'not ok 4 adds tax', /^\W{0,12}(?:FAIL(?:ED)?|not ok)\b[:!]?\s+\S/],
  [
    'the verdict after the name',
    'test tax::rounds ... FAILED',
    /\S\s+(?:\.\.\. ?)?(?:FAIL(?:ED)?|ERROR)(?: +[[(][^\])]{0,20}[\])])?$/,
  ],
  ['the verdict in brackets', 'Shop.Tax.Rounds [FAIL]', /\[FAIL(?:ED)?\]/],
  ['Maven Surefire', 'rounds(shop.TaxTest) <<< FAILURE!', /<<< (?:FAILURE|ERROR)!/],
  ['ScalaTest', '- rounds up *** FAILED ***', /\*\*\* FAILED \*\*\*/],
  ["pytest's heading", '____ test_rounds ____', /^_{3,200} \S.{0,200} _{3}/],
  ["Cargo's heading", '---- tax::rounds stdout ----', /^---- \S+ stdout ----/],
  ['a cross before the name', '  ✕ adds tax', /^.{0,12}[✗✘✕❌⨯]/],
  ["Jest's heading", '  ● cart › adds tax', /^\s*● (?!Console)/],
  ["Minitest's heading", 'Failure:', /^\s*(?:Failure|Error):$/],
  ['Pester', '  [-] Rounds up 12ms', /^\W{0,20}\[-\] /],
  ["Mocha's heading", '  2 failing', /^\s*\d+ failing\b/],
  ["PHPUnit's heading", 'There were 2 failures:', /^There (?:was|were) \d+ (?:failure|error)/],
  ['RSpec', 'Failure/Error: expect(tax).to eq(3)', /^\s*Failures:$|Failure\/Error:/],
  ['a numbered test after two bangs', '!!  4 - rounds up', /^!! +\d+ - /],
  ['a test with its line', 'rounds failed on line 12', /\sfailed on line \d/],
]);

/** A compiler or linter names the place of an error. */
export const COMPILER_ERRORS: NamedPattern[] = [
  [
    'GCC, Clang and TypeScript',
    'tax.c:3:9: error: unknown type',
    /[\d)]:? (?:- )?(?:fatal )?[Ee]rror\b(?: [A-Z]{1,5}\d+)?:/,
  ],
  ['an error with its code, as in Rust', 'error[E0308]: mismatched types', /^\s*error(?:\[\w+\]| [A-Z]{2}\d+):/],
  ['ESLint', '  3:9  error  Unexpected var', /^\s*\d+:\d+\s+error\s/],
  ['a syntax error', 'SyntaxError: Unexpected token', /\bSyntaxError\b/],
  ['the linker', "undefined reference to `round_tax'", /undefined reference to/],
];

export const CRASHES: NamedPattern[] = [
  ['a panic in Go', 'panic: index out of range', /^panic: /],
  ['a panic in Rust', "thread 'main' panicked at src/tax.rs:3:9", /\bpanicked at\b/],
  ['a segmentation fault', 'Segmentation fault', /Segmentation fault/],
];

/** A tool says exactly what is wrong. */
export const DIAGNOSTIC = anyOf([
  ...COMPILER_ERRORS,
  ...CRASHES,
  ['Maven and sbt', '[ERROR] src/Tax.java:[3,9] bad type', /^\W{0,3}(?:ERROR|error)\W{1,3}\S{1,300}:\[?\d+/],
  ["Go's compiler", 'tax.go:3:9: undefined: rate', /^\S{1,300}\.go:\d+:\d+: /],
  ['CMake', 'CMake Error at CMakeLists.txt:3', /^CMake Error/],
  ['Gradle', '* What went wrong:', /^\* What went wrong:/],
  ['GHC', 'Failing due to -Werror.', /^Failing due to /],
  ['a fatal error, as in PHP', 'PHP Fatal error: Class Tax not found', /\bFatal error:/],
  ["pytest's explanation", 'E   assert 2 == 3', /^E {3}\S/],
  ["Python's traceback", 'Traceback (most recent call last):', /^Traceback \(most/],
  ['a failed assertion', 'AssertionError: 2 != 3', /\bAssertion(?:Failed)?Error\b|\bFailed asserting\b/],
]);

/** An error message of a general kind, which a step that passes may print too. */
export const ERROR_MESSAGE = anyOf([
  [
    'a line that opens with "error"',
    'fatal: bad revision',
    /^[\W\d]{0,24}(?:[\w.-]{1,40}: )?(?:error|fatal|Error|ERROR|FATAL|Fatal|E)(?::|\]| in | found)/,
  ],
  ['the word alone', 'ERROR', /^\s*ERROR$/],
  ['an exception', 'KeyError: rate', /\b[A-Z]\w{0,60}(?:Error|Exception)(?::| \[)/],
  ['a numbered failure', '  1) cart adds tax', /^\s*\d+\) \S/],
  ["a linter's code", 'tax.py:3:1: F401 unused import', /^\S{1,300}\.\w{1,9}:\d+:\d+:? (?:[A-Z]{1,4}\d{3,4}|[CEFW]:) /],
  ['a cross', '✖ 3 problems', /[✖×] /],
  [
    "the shell's complaint",
    'bash: protoc: command not found',
    /command not found|No such file or directory$|Permission denied/,
  ],
  [
    'something missing',
    'Could not find artifact',
    /Cannot find module|[Cc]ould not (?:find|resolve)|Unable to (?:locate|find|resolve)/,
  ],
  ['a lack of disk or memory', 'No space left on device', /No space left|[Oo]ut of memory|\bKilled\b/],
]);

/** Lines that only pass on an earlier failure. The excerpt should show that failure instead. */
export const FOLLOW_ON_ERROR = anyOf([
  [
    'npm, unless its install failed',
    'npm ERR! Test failed.',
    /^npm (?:ERR!|error)(?! (?:code E(?!LIFE)|404|notarget|network|ERESOLVE|Missing:|Invalid:|`npm ci`))/,
  ],
  ['Make', 'make: *** [test] Error 2', /^g?make(?:\[\d+\])?: \*\*\*.{0,300}Error \d/],
  ['an exit status', 'Command failed with exit code 1.', /Command failed|exit(?:ed with)? (?:code|status)/],
  [
    "Maven's advice",
    '[ERROR] Re-run Maven with -X',
    /^\[ERROR\]\s*(?:$|->|To see|Re-run|For more|\[Help|After correcting|Please refer|mvn )/,
  ],
  ["a build's verdict", 'BUILD FAILED in 4s', /BUILD FAIL/],
  ['a stack frame', '    at fail (tax.js:3:9)', /^\W{0,12}at \S|^\s+from \S+:\d/],
]);

/** Lines that say how many tests failed, but neither which nor why. */
export const TEST_TOTALS = anyOf(
  [
    [
      'totals after a label',
      'Tests: 1 failed, 3 passed',
      /^\W{0,12}(?:\w+\] )?(?:Tests?(?: run| suites?| Suites| Files)?\b[^:]{0,40}:|Failed: )/,
    ],
    [
      'a share of the tests',
      '2 of 9 specs failed',
      /^\W{0,12}(?:\w+\] )?(?:\d+ (?:out )?of \d+ |(?:ERROR: )?One or more )/,
    ],
    ['a closing sentence', '3 tests failed.', /\btests? (?:failed|unsuccessful)\W{0,5}$/],
    ["Go's line for a package", 'FAIL shop/tax 0.02s', /^FAIL\s+\S+\s+[\d.]+s$/],
  ],
  'i',
);

/** The program under test logs such lines, often on purpose: `12:00:01 INFO payment failed`. */
const APPLICATION_LOG = /^.{0,24}\d\d:\d\d:\d\d.{0,40}\b(?:DEBUG|TRACE|INFO|debug|info)\b/;

/** The weakest signs, for tools that no other pattern knows. */
export const FAILURE_WORDS = anyOf(
  [
    [
      'a word for failure',
      'the upload failed',
      /\b(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|timed out|abort(?:ed|ing)|crashed)\b/,
    ],
    [
      'something that cannot be done',
      'unable to start',
      /\b(?:cannot|can't|could(?: not|n't)|unable to|denied|refused)\b/,
    ],
    ['something missing', 'no such table', /\b(?:not found|no such|missing|undefined|unresolved)\b/],
    ['a failed check', 'unexpected reply', /\b(?:invalid|(?:un)?expected|mismatch|conflicts?|violations?|exceeded)\b/],
    ['a place in a file', 'tax.rb:12: too long', /^\S{1,300}\.\w{1,9}:\d+:/],
    ["a diff's header", '@@ -1 +1 @@', /^(?:@@|\+\+\+) /],
  ],
  'i',
);

/** A line that a job usually survives: `warning: unused variable`. */
export const WARNING = /\bwarn(?:ing)?\b|deprecat|\bnote:|\bretrying\b/i;

export const WEIGHTS = { specific: 8, error: 4, word: 1.5, faint: 0.4 } as const;

export function weightOf(line: string): number {
  if (!WORTH_WEIGHING.test(line) || HARMLESS.test(line)) return 0;
  const text = line.replace(INCIDENTAL_WORDS, '_');
  if (FOLLOW_ON_ERROR.test(text) || (APPLICATION_LOG.test(text) && !text.includes('FAIL'))) return WEIGHTS.faint;
  if (TEST_TOTALS.test(text)) return FAILURE_WORDS.test(text) ? WEIGHTS.word : 0;
  if (FAILED_TEST.test(text) || DIAGNOSTIC.test(text)) return WEIGHTS.specific;
  if (WARNING.test(text)) return WEIGHTS.faint;
  if (ERROR_MESSAGE.test(text)) return WEIGHTS.error;
  return FAILURE_WORDS.test(text) ? WEIGHTS.word : 0;
}

/** Hashes, addresses, numbers and durations: `3fa9c1d`, `1.2.3`, `40ms`. */
const VARIES_BETWEEN_RUNS = /\b(?:0x)?[\da-f-]{7,}\b|\d+(?:\.\d+)*(?: ?m?s\b)?/gi;

/** Masks what differs from run to run, so that two prints of one failure compare equal. */
export const shapeOf = (line: string): string => line.replace(VARIES_BETWEEN_RUNS, '#').replace(/\s+/g, ' ').trim();
