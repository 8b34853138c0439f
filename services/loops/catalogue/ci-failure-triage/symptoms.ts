import type { LogLine } from './culprits.ts';
import { anyOf, DIAGNOSTIC, FAILED_TEST, HARMLESS, WARNING } from './signs.ts';
import { STOPPED } from './steps.ts';

export const CLASSES = ['regression', 'flaky', 'environmental', 'dependency', 'unknown'] as const;
export type Classification = (typeof CLASSES)[number];
export type Confidence = 'high' | 'medium' | 'low';

interface Rule {
  classification: Classification;
  confidence: Confidence;
  reason: string;
  form: RegExp;
}

export type Symptom = Omit<Rule, 'form'> & LogLine;

const rule = (classification: Classification, confidence: Confidence, reason: string, ...forms: RegExp[]): Rule => ({
  classification,
  confidence,
  reason,
  form: anyOf(...forms),
});

const RETRIED = rule(
  'flaky',
  'medium',
  'The test runner saw it both fail and pass',
  /\b(?:passed|succeeded) (?:on|after|when) (?:a |the )?(?:\w+ )?(?:re-?tr|re-?run|attempt)|\b[1-9]\d* flaky\b|\bFlakes: [1-9]|^\W{0,12}FLAKY\b|\bflaky tests? (?:detected|found)|\bmarked as flaky/i,
);

/** What makes good code fail. The first that fits counts, since a broken network fails an install too. */
const OUTSIDE_THE_CODE = [
  rule(
    'environmental',
    'high',
    'The machine ran out of disk or memory, or was lost',
    /No space left on device|ENOSPC|Disk quota exceeded|Cannot allocate memory|ENOMEM|OOMKilled|Too many open files/i,
    /runner has received a shutdown|lost communication with the server|Cannot connect to the Docker daemon|system failure/,
  ),
  rule(
    'environmental',
    'medium',
    'A process ran out of memory or was killed',
    /[Oo]ut of memory|OutOfMemoryError|(?:exit code|exited with|exit status) 137\b|(?:^|\d )\s?Killed\b|signal: killed|Killed signal/,
  ),
  rule(
    'environmental',
    'medium',
    'A host or service could not be reached',
    /\bE(?:TIMEDOUT|CONNRESET|CONNREFUSED|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)\b|Could not resolve host|Temporary failure (?:in name resolution|resolving)|Name or service not known|UnknownHostException|no such host/i,
    /Connection (?:timed out|reset|refused)|(?:Failed to|could not) connect to|Network is unreachable|TLS handshake timeout|i\/o timeout|spurious network error|Read timed out|remote end hung up|Max retries exceeded|certificate (?:has expired|verify failed)/,
    /\b50[234]:? (?:Bad Gateway|Service (?:Temporarily )?Unavailable|Gateway Time-?out|Server Error)|returned error: 5\d\d|\bE50[0234]\b|429 Too Many Requests|toomanyrequests|rate limit exceeded|^E: Failed to fetch/,
  ),
  rule(
    'environmental',
    'medium',
    'The job lacks a credential or a permission',
    /Resource not accessible by|Bad credentials|Authentication failed for|Permission denied \(publickey|Permission to \S+ denied|returned error: 40[13]|\bE40[13]\b|ENEEDAUTH|Unable to locate credentials|Input required and not supplied|could not read Username|\bEACCES\b/,
  ),
  rule(
    'environmental',
    'high',
    'The branch or commit was gone before it was checked out',
    /Remote branch \S+ not found|[Cc]ouldn't find remote ref|reference is not a tree/,
  ),
  rule(
    'dependency',
    'high',
    'A dependency could not be resolved or installed',
    /\bE(?:RESOLVE|TARGET|INTEGRITY|BADENGINE)\b|code E404|No matching (?:version|distribution|package)|Could not find a version that|ResolutionImpossible|conflicting dependencies|version solving failed|No solution found when resolving|PackagesNotFoundError|UnsatisfiableError|VersionConflict|DistributionNotFound|Failed building wheel/i,
    /Could not (?:resolve (?:all )?(?:dependenc|files|artifacts)|find (?:artifact|gem|compatible versions))|unresolved dependency|failed to select a version|requirements could not be resolved|Unable to locate package|unmet dependencies|Packages? required but not available|there is no package called|Couldn't find (?:package|any versions)|engine "\w+" is incompatible/,
    /unknown revision|no required module provides|cannot find package|manifest (?:for \S+ not found|unknown)|checksum (?:mismatch|did NOT match)|DO NOT MATCH THE HASHES|\berror NU1\d{3}|dependency_file_not_resolvable/,
  ),
  rule(
    'dependency',
    'high',
    'The lock file does not match the manifest',
    /OUTDATED_LOCKFILE|lock ?file (?:\S+ )?(?:needs to be updated|would have been modified|is not up to date)|package-lock\.json.{0,60} in sync|from lock file$|missing go\.sum entry|changed significantly since poetry\.lock/i,
  ),
  rule(
    'dependency',
    'medium',
    'Something that the code imports is not among the installed packages',
    /Cannot find (?:module|package) ['"](?![./~#]|@\/|[A-Z]:)|Can't resolve '(?![./~#]|@\/)|No module named |cannot load such file -- \w|^\s+Could NOT find \w|ImportError: .{0,200}site-packages|Can't locate \S+ in @INC/,
  ),
  rule(
    'environmental',
    'low',
    'A program is missing from the machine',
    /: command not found|^(?:\/bin\/)?sh: \d+: \S+ not found|is currently not installed|is not recognized as an internal|executable file not found|Unable to find a destination matching/,
  ),
  rule('environmental', 'low', 'The job hung, or was stopped from outside', STOPPED),
  rule(
    'flaky',
    'low',
    'A test lost a race or ran out of time',
    /Exceeded timeout of|[Tt]imeout of \d+ ?ms exceeded|[Tt]est timed out|Async callback was not invoked|Timeout(?:Error|Exception)\b|Timeout >\d|[Tt]imed out (?:waiting|retrying|after \d)|DATA RACE|EADDRINUSE|[Aa]ddress already in use|StaleElementReference|deadlock detected/,
  ),
];

const BROKEN_CODE = [
  rule(
    'regression',
    'medium',
    'An assertion failed',
    /\bAssertion\w*(?:Error|Failure)\b|\bFailed asserting\b|^E +assert |\bassert(?:ion)?\b.{0,80}\bfailed\b|XCTAssert\w* failed|Assert\.\w+\(\) Failure|^\s*(?:Error: )?expect\(.{0,80}\)\.|\bdid not equal\b|\b[Ee]xpected\b.{0,200}\b(?:but (?:was|got|found|received)|got|received|to (?:equal|be|eq))\b|\bgot\b.{0,200}\bwant\b|Failure\/Error:|^\s+\w+_test\.go:\d+: .{0,200}(?:[Ff]ail|want|[Ee]xpect|[Ee]rror)/,
  ),
  rule(
    'regression',
    'medium',
    'A compiler, type checker or linter refused the code',
    /[\d)]:? (?:- )?(?:fatal )?[Ee]rror\b(?: [A-Z]{1,5}\d+)?:|^\s*error(?:\[\w+\]| [A-Z]{2}\d+):|^\s*\d+:\d+\s{1,9}error\s|^\W{0,3}(?:ERROR|error)\W{1,3}\S{1,300}\.\w{1,9}:\[?\d|\bSyntaxError\b|undefined reference to|^Failing due to -Werror/,
    /^\s*\S{1,300}\.\w{1,9}: ?\d+(?::\d+:? (?![Ww]arning|note|in )\S|:? [A-Z]{1,5}\d{3,4}\b)|Code style issues found|^would reformat |^Diff in \S+|\b[1-9]\d* offenses? detected|Cannot find module ['"]\.|\.swift:\d+:\d+: |[Cc]ompilation (?:failed|error)|Failed to compile/,
  ),
];
const TEST_FAILED = rule(
  'regression',
  'medium',
  'A test failed',
  FAILED_TEST,
  /\b[1-9]\d* (?:tests? |specs? )?fail(?:ed|ures?)\b.{0,60}\b\d+ pass|^\W{0,4}(?:Some )?[Tt]ests? failed/,
);
const LAST_RESORTS = [
  TEST_FAILED,
  rule(
    'regression',
    'low',
    'The code crashed',
    /\b(?:Type|Reference|Name|Attribute|Key|Index|Value|Import|NoMethod|ZeroDivision)Error\b|NullPointerException|Segmentation fault|^panic: |\bpanicked at\b/,
  ),
];

/** A test's title or source, or what it expects, may name any error without that error having happened. */
const QUOTED =
  /^\s*(?:>? *\d+ \||[●✕✗✘] |(?:[-+] )?Expected\b|\d+\) |--- FAIL|not ok |(?:it|test|describe)\(|raise |except |with .{0,20}raises)/;

/** What the lines themselves say of the kind of failure. */
export function symptomIn(lines: LogLine[]): Symptom | undefined {
  const first = (rules: Rule[], among: LogLine[]): Symptom | undefined => {
    for (const { form, ...found } of rules) {
      const line = among.find(({ text }) => form.test(text));
      if (line) return { ...found, ...line };
    }
    return undefined;
  };
  const failing = lines.filter(
    ({ text }) => !HARMLESS.test(text) && (!WARNING.test(text) || DIAGNOSTIC.test(text) || text.includes('DATA RACE')),
  );
  const unquoted = failing.filter(({ text }) => !QUOTED.test(text));
  // What the job outlived, to fail on its code later, is not the cause.
  const lastBroken = failing.findLast(({ text }) => BROKEN_CODE.some(({ form }) => form.test(text)))?.line ?? 0;
  const isOutlived = ({ line }: LogLine): boolean => line < lastBroken;
  const asserted = ({ text }: LogLine): boolean => /\b[Ee]xpected\b.{0,200}\b(?:to|but|got)\b/.test(text);
  return (
    first([RETRIED], lines) ??
    first(
      OUTSIDE_THE_CODE,
      unquoted.filter((line) => !isOutlived(line) && !asserted(line)),
    ) ??
    first([...BROKEN_CODE, ...LAST_RESORTS], failing)
  );
}

/** That a test failed says less than the exception under it. */
export function messageAfter(symptom: Symptom, lines: LogLine[]): LogLine | undefined {
  if (symptom.reason !== TEST_FAILED.reason) return undefined;
  return lines.find(
    ({ line, text }) => line > symptom.line && /^E {3}\s*\w|^panic: |^\s*[\w.]*(?:Error|Exception): /.test(text),
  );
}
