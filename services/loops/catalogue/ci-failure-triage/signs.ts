// How strongly one line says what went wrong. The forms are those of common compilers, test runners and installers.

export const anyOf = (...forms: RegExp[]): RegExp =>
  new RegExp(forms.map(({ source }) => source).join('|'), forms[0]?.flags);

/** Spares most lines the other patterns. */
const HINT =
  /err|fail|fatal|panic|exception|assert|expect|traceback|not |n't|no |unable|cannot|invalid|denied|refused|missing|undefined|unresolved|time[d ]*out|kill|abort|fault|exceeded|crash|conflict|violat|mismatch|warning|[✗✘✕✖×❌●⨯]|^E |^\s*\d+\) |^___|^---|^\+\+\+|^@@|^!|\*\*\*|:\d+:|\[-\]|went wrong/i;

/** Has a word of failure in it, and reports none. */
export const HARMLESS = anyOf(
  /^\W{0,12}(?:ok|pass(?:ed)?|✓|✔|√)[\s:]|[✓✔√] |^\W{0,20}\[\+\] |\b(?:ok|passed|skipped|xfail)(?: +[[(][^\])]{0,20}[\])]\.?)?$|\.\.\. ?ok\b|: OK\b/i,
  /^\s*(?:=== (?:RUN|PAUSE|CONT)|checking |-- (?:Performing|Looking|Check)|(?:Compiling|Download(?:ing|ed)|Installing|Unpacking|Fetching|Get:\d+|Setting up|Selecting|Preparing|copying|creating|inflating:|adding) )/i,
  /^\s*(?:npm (?:WARN|http|info|notice)|\[(?:debug|command)\]|##\[(?:group|debug|command)\]|[$+] )|\bunmet peer /i,
);
/** Counts of nothing, names of files and packages, and flags. */
const BESIDE_THE_POINT =
  /\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*)|\b(?:errors?|fail\w*)\s?[:=]\s{0,9}0\b|\bexpected fail\w*|(?<=[\w][/_-]|\s-|\s--|-W)(?:errors?|fail\w{0,9}|exceptions?|timeout)|\b(?:errors?|fail\w{0,9}|exceptions?)(?=[/_-]\w|\.[a-z]{1,5}\b)/gi;

export const FAILED_TEST = anyOf(
  /^\s*--- FAIL: |^\W{0,12}(?:FAIL(?:ED)?|not ok)\b[:!]?\s+\S|<<< (?:FAILURE|ERROR)!|\*\*\* FAILED \*\*\*|\[FAIL(?:ED)?\]/,
  /\S\s+(?:\.\.\. ?)?(?:FAIL(?:ED)?|ERROR)(?: +[[(][^\])]{0,20}[\])])?$|^_{3,200} \S.{0,200} _{3}|^---- \S+ stdout ----/,
  /^.{0,12}[✗✘✕❌⨯]|^\s*● (?!Console)|^\s*\d+\) (?:Failure|Error):|^\s*(?:Failure|Error):$|^(?:ERROR|FAIL) in \(|^\s*#\s+Failed test|^\W{0,20}\[-\] /,
  /^\s*\d+ failing\b|^There (?:was|were) \d+ (?:failure|error)|^\s*Failures:$|Failure\/Error:|^!! +\d+ - |\sfailed on line \d|^\s*\d+\) test /,
);
export const DIAGNOSTIC = anyOf(
  /[\d)]:? (?:- )?(?:fatal )?[Ee]rror\b(?: [A-Z]{1,5}\d+)?:|^\s*error(?:\[\w+\]| [A-Z]{2}\d+):|^\s*\d+:\d+\s+error\s|^\W{0,3}(?:ERROR|error)\W{1,3}\S{1,300}:\[?\d+/,
  /undefined reference to|^CMake Error|^panic: |\bpanicked at\b|Segmentation fault|^Fatal Python error|\bFatal error:|^E {3}\S|^Traceback \(most/,
  /\bAssertion(?:Failed)?Error\b|\bFailed asserting\b|\bSyntaxError\b|ERROR: \w+Sanitizer|^\* What went wrong:|^Testing failed:|^Failing due to |warnings being treated as errors|^\S{1,300}\.go:\d+:\d+: /,
);
const ERROR = anyOf(
  /^[\W\d]{0,24}(?:[\w.-]{1,40}: )?(?:error|fatal|Error|ERROR|FATAL|Fatal|E)(?::|\]| in | found)|\b[A-Z]\w{0,60}(?:Error|Exception)(?::| \[)|^\s*\d+\) \S|^\s*ERROR$|^\W{0,12}Fail(?:ed|ing) tests:|^\S{1,300}\.\w{1,9}:\d+:\d+:? (?:[A-Z]{1,4}\d{3,4}|[CEFW]:) |^! [A-Z]|[✖×] /,
  /command not found|No such file or directory$|Permission denied|Cannot find module|[Cc]ould not (?:find|resolve)|Unable to (?:locate|find|resolve)|No space left|[Oo]ut of memory|\bKilled\b/,
);
/** Says only that something before it failed. */
const ECHO = anyOf(
  /^npm (?:ERR!|error)(?! (?:code E(?!LIFE)|404|notarget|network|ERESOLVE|Missing:|Invalid:|`npm ci`))|ELIFECYCLE|^g?make(?:\[\d+\])?: \*\*\*.{0,300}Error \d|recipe for target|Command failed|exit(?:ed with)? (?:code|status)/,
  /^\[ERROR\]\s*(?:$|->|To see|Re-run|For more|\[Help|After correcting|Please refer|mvn )|BUILD FAIL|^\W{0,12}at \S|\s{2}at \S+ \(\S+:\d+\)$|^\s+from \S+:\d/,
);
/** Says how many failed, and neither which nor why. */
const TALLY =
  /^\W{0,12}(?:\w+\] )?(?:Tests?(?: run| suites?| Suites| Files)?\b[^:]{0,40}:|Failed: |\d+ (?:out )?of \d+ |(?:ERROR: )?One or more )|\btests? (?:failed|unsuccessful)\W{0,5}$|^FAIL\s+\S+\s+[\d.]+s$/i;
/** What the program under test logs, often on purpose. */
const LOGGED = /^.{0,24}\d\d:\d\d:\d\d.{0,40}\b(?:DEBUG|TRACE|INFO|debug|info)\b/;
const WORDS =
  /\b(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|cannot|can't|could(?: not|n't)|unable to|not found|no such|invalid|denied|refused|missing|undefined|unresolved|timed out|abort(?:ed|ing)|crashed|(?:un)?expected|mismatch|conflicts?|violations?|exceeded)\b|^\S{1,300}\.\w{1,9}:\d+:|^(?:@@|\+\+\+) /i;
export const WARNING = /\bwarn(?:ing)?\b|deprecat|\bnote:|\bretrying\b/i;

export const WEIGHTS = { specific: 8, error: 4, word: 1.5, faint: 0.4 } as const;

export function weightOf(line: string): number {
  if (!HINT.test(line) || HARMLESS.test(line)) return 0;
  const text = line.replace(BESIDE_THE_POINT, '_');
  if (ECHO.test(text) || (LOGGED.test(text) && !text.includes('FAIL'))) return WEIGHTS.faint;
  if (TALLY.test(text)) return WORDS.test(text) ? WEIGHTS.word : 0;
  if (FAILED_TEST.test(text) || DIAGNOSTIC.test(text)) return WEIGHTS.specific;
  if (WARNING.test(text)) return WEIGHTS.faint;
  if (ERROR.test(text)) return WEIGHTS.error;
  return WORDS.test(text) ? WEIGHTS.word : 0;
}

/** A line without what differs from run to run. */
export const shapeOf = (line: string): string =>
  line
    .replace(/\b(?:0x)?[\da-f-]{7,}\b|\d+(?:\.\d+)*(?: ?m?s\b)?/gi, '#')
    .replace(/\s+/g, ' ')
    .trim();
