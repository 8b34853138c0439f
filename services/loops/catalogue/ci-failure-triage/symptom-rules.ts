// The messages by which a log tells what kind of failure it had.
import { anyOf, patternsIn, type NamedPattern } from '#contracts/patterns';
import { COMPILER_ERRORS, CRASHES, FAILED_TEST } from './signs.ts';
import { JOB_STOPPED } from './steps.ts';

export const CLASSES = ['regression', 'flaky', 'environmental', 'dependency', 'unknown'] as const;
export type Classification = (typeof CLASSES)[number];
export type Confidence = 'high' | 'medium' | 'low';

export interface Rule {
  classification: Classification;
  confidence: Confidence;
  /** The report gives this as evidence, with the number of the line that matched. */
  reason: string;
  pattern: RegExp;
}

function rule(
  classification: Classification,
  confidence: Confidence,
  reason: string,
  messages: readonly NamedPattern[],
  flags = '',
): Rule {
  return { classification, confidence, reason, pattern: anyOf(messages, flags) };
}

export const PASSED_ON_RETRY = rule(
  'flaky',
  'medium',
  'The test runner saw a test both fail and pass',
  [
    [
      'a sentence',
      'test_tax passed on retry 2',
      /\b(?:passed|succeeded) (?:on|after|when) (?:a |the )?(?:\w+ )?(?:re-?tr|re-?run|attempt)/,
    ],
    ['Playwright', '  2 flaky', /\b[1-9]\d* flaky\b/],
    ['Maven Surefire', 'Tests run: 9, Flakes: 1', /\bFlakes: [1-9]/],
    ['a verdict before the name', '  FLAKY tax::rounds', /^\W{0,12}FLAKY\b/],
  ],
  'i',
);

/**
 * Causes that make correct code fail. The first rule that matches counts, since a broken network fails an install too.
 */
export const OUTSIDE_THE_CODE = [
  rule(
    'environmental',
    'high',
    'The machine ran out of disk or memory, or was lost',
    [
      ['a full disk', 'write a.out: no space left on device', /No space left on device|ENOSPC/],
      ['no memory', 'fork: Cannot allocate memory', /Cannot allocate memory|ENOMEM|OOMKilled/],
      ['no file handles', 'open a.txt: too many open files', /Too many open files/],
      [
        'a lost runner',
        'The runner lost communication with the server',
        /runner has received a shutdown|lost communication with the server/,
      ],
      ['Docker is down', 'Cannot connect to the Docker daemon', /Cannot connect to the Docker daemon/],
    ],
    'i',
  ),
  rule('environmental', 'medium', 'A process ran out of memory or was killed', [
    ['a full heap', 'JavaScript heap out of memory', /[Oo]ut of memory|OutOfMemoryError/],
    ["SIGKILL's exit code", 'make exited with 137', /(?:exit code|exited with|exit status) 137\b/],
    ['a report of SIGKILL', 'run.sh: line 3: 812 Killed', /(?:^|\d )\s?Killed\b|signal: killed/],
  ]),
  rule(
    'environmental',
    'medium',
    'A host or service could not be reached',
    [
      [
        "a socket's error code",
        'read ECONNRESET',
        /\bE(?:TIMEDOUT|CONNRESET|CONNREFUSED|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)\b/,
      ],
      [
        'DNS, in curl, Java or Go',
        'Could not resolve host: example.com',
        /Could not resolve host|UnknownHostException|no such host/,
      ],
      [
        'DNS, in libc or apt',
        'Name or service not known',
        /Temporary failure (?:in name resolution|resolving)|Name or service not known/,
      ],
      [
        'no connection',
        'Connection refused',
        /Connection (?:timed out|reset|refused)|(?:Failed to|could not) connect to|Network is unreachable/,
      ],
      [
        'a connection that stalls',
        'dial tcp: i/o timeout',
        /TLS handshake timeout|i\/o timeout|Read timed out|remote end hung up|Max retries exceeded/,
      ],
      ['a bad certificate', 'certificate has expired', /certificate (?:has expired|verify failed)/],
      [
        "a server's error",
        '502 Bad Gateway',
        /\b50[234]:? (?:Bad Gateway|Service (?:Temporarily )?Unavailable|Gateway Time-?out|Server Error)/,
      ],
      [
        'a failed download in curl, npm or apt',
        'npm error code E503',
        /returned error: 5\d\d|\bE50[0234]\b|^E: Failed to fetch/,
      ],
      ['a rate limit', '429 Too Many Requests', /429 Too Many Requests|toomanyrequests|rate limit exceeded/],
    ],
    'i',
  ),
  rule('environmental', 'medium', 'The job lacks a credential or a permission', [
    ["GitHub's API", 'Resource not accessible by integration', /Resource not accessible by|Bad credentials/],
    [
      'git over HTTP',
      'Authentication failed for origin',
      /Authentication failed for|could not read Username|returned error: 40[13]/,
    ],
    [
      'git over SSH, or a push',
      'Permission denied (publickey).',
      /Permission denied \(publickey|Permission to \S+ denied/,
    ],
    ['npm', 'npm error code E401', /\bE40[13]\b|ENEEDAUTH/],
    ['AWS', 'Unable to locate credentials', /Unable to locate credentials/],
    ['an empty secret in Actions', 'Input required and not supplied: token', /Input required and not supplied/],
    ["a file's permissions", 'EACCES: permission denied', /\bEACCES\b/],
  ]),
  rule('environmental', 'high', 'The branch or commit was gone before it was checked out', [
    ['git clone', 'Remote branch tax not found', /Remote branch \S+ not found/],
    ['git fetch or checkout', "couldn't find remote ref tax", /[Cc]ouldn't find remote ref|reference is not a tree/],
  ]),
  rule(
    'dependency',
    'high',
    'A dependency could not be resolved or installed',
    [
      ['npm', 'npm error code ERESOLVE', /\bE(?:RESOLVE|TARGET|INTEGRITY|BADENGINE)\b|code E404/],
      [
        'Yarn',
        "Couldn't find any versions for left-pad",
        /Couldn't find (?:package|any versions)|engine "\w+" is incompatible/,
      ],
      [
        'no such version, in npm or pip',
        'No matching distribution found',
        /No matching (?:version|distribution|package)|Could not find a version that/,
      ],
      [
        'pip',
        'ERROR: ResolutionImpossible',
        /ResolutionImpossible|conflicting dependencies|VersionConflict|Failed building wheel/,
      ],
      [
        'Poetry, uv and Conda',
        'version solving failed',
        /version solving failed|No solution found when resolving|PackagesNotFoundError/,
      ],
      [
        'Maven, Gradle and sbt',
        'Could not resolve all files',
        /Could not (?:resolve (?:all )?(?:dependenc|files|artifacts)|find artifact)|unresolved dependency/,
      ],
      ['Bundler', 'Could not find gem rake', /Could not find (?:gem|compatible versions)/],
      ['Cargo', 'failed to select a version for serde', /failed to select a version/],
      ['Composer', 'Your requirements could not be resolved', /requirements could not be resolved/],
      ['apt', 'Unable to locate package libshop', /Unable to locate package|unmet dependencies/],
      ['R', 'there is no package called shop', /Packages? required but not available|there is no package called/],
      [
        'Go',
        'unknown revision v9.0.0',
        /unknown revision|no required module provides|cannot find package|checksum (?:mismatch|did NOT match)/,
      ],
      ['Docker', 'manifest for shop:9 not found', /manifest (?:for \S+ not found|unknown)/],
      ['NuGet', 'error NU1101: no such package', /\berror NU1\d{3}/],
    ],
    'i',
  ),
  rule(
    'dependency',
    'high',
    'The lock file does not match the manifest',
    [
      ['npm', 'Missing: left-pad@1.0.0 from lock file', /package-lock\.json.{0,60} in sync|from lock file$/],
      ['pnpm', 'ERR_PNPM_OUTDATED_LOCKFILE', /OUTDATED_LOCKFILE/],
      [
        'Yarn, Cargo and Composer',
        'Your lockfile needs to be updated',
        /lock ?file (?:\S+ )?(?:needs to be updated|would have been modified|is not up to date)/,
      ],
      ['Go', 'missing go.sum entry for module', /missing go\.sum entry/],
      ['Poetry', 'pyproject.toml changed significantly since poetry.lock', /changed significantly since poetry\.lock/],
    ],
    'i',
  ),
  rule('dependency', 'medium', 'Something that the code imports is not among the installed packages', [
    ['Node', "Cannot find module 'yaml'", /Cannot find (?:module|package) ['"](?![./~#]|@\/|[A-Z]:)/],
    ['webpack', "Can't resolve 'yaml'", /Can't resolve '(?![./~#]|@\/)/],
    ['Python', "No module named 'yaml'", /No module named |ImportError: .{0,200}site-packages/],
    ['Ruby', 'cannot load such file -- rake', /cannot load such file -- \w/],
    ['CMake', '  Could NOT find ZLIB', /^\s+Could NOT find \w/],
  ]),
  rule('environmental', 'low', 'A program is missing from the machine', [
    [
      'a Unix shell',
      'bash: protoc: command not found',
      /: command not found|^(?:\/bin\/)?sh: \d+: \S+ not found|is currently not installed/,
    ],
    ['Windows', "'make' is not recognized as an internal command", /is not recognized as an internal/],
    ['Go and Docker', 'executable file not found in $PATH', /executable file not found/],
    ["Xcode's simulator", 'Unable to find a destination matching it', /Unable to find a destination matching/],
  ]),
  rule('environmental', 'low', 'The job hung, or was stopped from outside', patternsIn(JOB_STOPPED)),
  rule('flaky', 'low', 'A test lost a race or ran out of time', [
    [
      'Jest, Mocha and Vitest',
      'Exceeded timeout of 5000 ms',
      /Exceeded timeout of|[Tt]imeout of \d+ ?ms exceeded|[Tt]est timed out/,
    ],
    ['an exception, or pytest', 'TimeoutError: no reply', /Timeout(?:Error|Exception)\b|Timeout >\d/],
    ['a wait that ran out', 'Timed out waiting for the page', /[Tt]imed out (?:waiting|retrying|after \d)/],
    ['a race or a deadlock', 'WARNING: DATA RACE', /DATA RACE|deadlock detected/],
    ['a port that is taken', 'listen EADDRINUSE', /EADDRINUSE|[Aa]ddress already in use/],
  ]),
];

export const BROKEN_CODE = [
  rule('regression', 'medium', 'An assertion failed', [
    ['an exception', 'AssertionError: 2 != 3', /\bAssertion\w*(?:Error|Failure)\b/],
    ['PHPUnit', 'Failed asserting that 2 is 3', /\bFailed asserting\b/],
    ['pytest', 'E   assert 2 == 3', /^E +assert /],
    ['Rust and C', 'assertion `left == right` failed', /\bassert(?:ion)?\b.{0,80}\bfailed\b/],
    ['xUnit', 'Assert.Equal() Failure', /Assert\.\w+\(\) Failure/],
    ['Jest', '  expect(received).toBe(expected)', /^\s*(?:Error: )?expect\(.{0,80}\)\./],
    ['ScalaTest', '2 did not equal 3', /\bdid not equal\b/],
    ['RSpec', 'Failure/Error: expect(tax).to eq(3)', /Failure\/Error:/],
    [
      'two values in a sentence',
      'expected 3 but got 2',
      /\b[Ee]xpected\b.{0,200}\b(?:but (?:was|got|found|received)|got|received|to (?:equal|be|eq))\b/,
    ],
    [
      'Go',
      '    tax_test.go:12: got 2, want 3',
      /\bgot\b.{0,200}\bwant\b|^\s+\w+_test\.go:\d+: .{0,200}(?:[Ff]ail|want|[Ee]xpect|[Ee]rror)/,
    ],
  ]),
  rule('regression', 'medium', 'A compiler, type checker or linter refused the code', [
    ...COMPILER_ERRORS,
    ['Maven and sbt', '[ERROR] src/Tax.java:[3,9] bad type', /^\W{0,3}(?:ERROR|error)\W{1,3}\S{1,300}\.\w{1,9}:\[?\d/],
    ['GHC', 'Failing due to -Werror.', /^Failing due to -Werror/],
    [
      'a place and a message',
      'tax.py:3:1: F401 unused import',
      /^\s*\S{1,300}\.\w{1,9}: ?\d+(?::\d+:? (?![Ww]arning|note|in )\S|:? [A-Z]{1,5}\d{3,4}\b)/,
    ],
    ['Black and rustfmt', 'would reformat tax.py', /^would reformat |^Diff in \S+/],
    ['a relative import in Node', "Cannot find module './tax.js'", /Cannot find module ['"]\./],
    ["a build's verdict", 'Failed to compile.', /[Cc]ompilation (?:failed|error)|Failed to compile/],
  ]),
];

export const TEST_FAILED = rule('regression', 'medium', 'A test failed', [
  ...patternsIn(FAILED_TEST),
  ['a closing sentence', 'Some tests failed', /^\W{0,4}(?:Some )?[Tt]ests? failed/],
]);

/** These match nearly any failure, so they count only if no other rule does. */
export const LAST_RESORTS = [
  TEST_FAILED,
  rule('regression', 'low', 'The code crashed', [
    ...CRASHES,
    [
      "a programmer's mistake",
      'TypeError: rate is not a function',
      /\b(?:Type|Reference|Name|Attribute|Key|Index|Value|Import|NoMethod|ZeroDivision)Error\b|NullPointerException/,
    ],
  ]),
];
