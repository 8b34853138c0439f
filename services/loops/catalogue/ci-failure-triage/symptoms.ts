import { anyOf } from '#contracts/patterns';
import type { LogLine } from './culprits.ts';
import { DIAGNOSTIC, HARMLESS, WARNING } from './signs.ts';
import {
  BROKEN_CODE,
  LAST_RESORTS,
  OUTSIDE_THE_CODE,
  PASSED_ON_RETRY,
  TEST_FAILED,
  type Rule,
} from './symptom-rules.ts';

export type Symptom = Omit<Rule, 'pattern'> & LogLine;

/** A test's title, source or expectation may name any error without that error having happened. */
export const QUOTES_A_TEST = anyOf([
  ['a numbered line of source', '> 12 |   throw timeout;', /^\s*>? *\d+ \|/],
  ["a test's title", '● retries after ECONNRESET', /^\s*(?:[●✕✗✘] |\d+\) |--- FAIL|not ok )/],
  ['an expected value', '- Expected: "ENOSPC"', /^\s*(?:[-+] )?Expected\b/],
  ["a test's source in JavaScript", "it('survives ENOMEM', () => {", /^\s*(?:it|test|describe)\(/],
  ["a test's source in Python", 'with pytest.raises(TimeoutError):', /^\s*(?:raise |except |with .{0,20}raises)/],
]);
/** An assertion's message may name an error too: `expected 'ETIMEDOUT' to equal 'ok'`. */
const COMPARES_VALUES = /\b[Ee]xpected\b.{0,200}\b(?:to|but|got)\b/;
/** The exception under a failed test: `E   KeyError`, `panic: no rate` or `TypeError: no rate`. */
const EXCEPTION_MESSAGE = /^E {3}\s*\w|^panic: |^\s*[\w.]*(?:Error|Exception): /;

/** Classifies a failure by its lines alone, without the history of runs. */
export function symptomIn(lines: LogLine[]): Symptom | undefined {
  const first = (rules: Rule[], among: LogLine[]): Symptom | undefined => {
    for (const { pattern, ...found } of rules) {
      const line = among.find(({ text }) => pattern.test(text));
      if (line) return { ...found, ...line };
    }
    return undefined;
  };
  const failing = lines.filter(
    ({ text }) => !HARMLESS.test(text) && (!WARNING.test(text) || DIAGNOSTIC.test(text) || text.includes('DATA RACE')),
  );
  const unquoted = failing.filter(({ text }) => !QUOTES_A_TEST.test(text));
  // An error that the job survived, only to fail on its code later, is not the cause.
  const lastBroken = failing.findLast(({ text }) => BROKEN_CODE.some(({ pattern }) => pattern.test(text)))?.line ?? 0;
  const wasSurvived = ({ line }: LogLine): boolean => line < lastBroken;
  const asserted = ({ text }: LogLine): boolean => COMPARES_VALUES.test(text);
  return (
    first([PASSED_ON_RETRY], lines) ??
    first(
      OUTSIDE_THE_CODE,
      unquoted.filter((line) => !wasSurvived(line) && !asserted(line)),
    ) ??
    first([...BROKEN_CODE, ...LAST_RESORTS], failing)
  );
}

/** Finds the exception under a failed test, which says more about the cause than the test's name does. */
export function messageAfter(symptom: Symptom, lines: LogLine[]): LogLine | undefined {
  if (symptom.reason !== TEST_FAILED.reason) return undefined;
  return lines.find(({ line, text }) => line > symptom.line && EXCEPTION_MESSAGE.test(text));
}
