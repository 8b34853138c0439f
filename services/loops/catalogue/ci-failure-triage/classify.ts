import { basename } from 'node:path/posix';
import { isCode, isLockFile, isTest } from '#checkout/paths';
import { asCode } from '#contracts/markdown';
import { listed } from '#contracts/text';
import type { Failure } from './failure.ts';
import type { NamedFile } from './culprits.ts';
import type { History } from './history.ts';
import type { Classification, Confidence } from './symptom-rules.ts';

/** A failure must be seen on this many other branches to count as flaky. Fewer could be one change pushed twice. */
const BRANCHES_FOR_FLAKY = 2;
const SHOWN = 3;

export interface Evidence {
  kind: 'log' | 'rerun' | 'earlier_runs' | 'change' | 'model';
  /** The reason is written in Markdown. */
  reason: string;
  line?: number;
}

export interface Verdict {
  classification: Classification;
  confidence: Confidence;
  evidence: Evidence[];
}

export interface Facts extends Pick<Failure, 'symptom' | 'tests'>, History {
  files: NamedFile[];
  branch?: string;
}

const someOf = (names: string[]): string => listed(names.map(asCode), { most: SHOWN });
const pinsVersions = (path: string): boolean => isLockFile(path) || /(?:^|\/)requirements[^/]*\.txt$/.test(path);

/** Gives a file and its test the same name, as for `tax.go`, `tax_test.go`, `test_tax.py` and `TaxTest.java`. */
const stemOf = (path: string): string =>
  basename(path)
    .split('.')[0]!
    .replace(/^test_|_(?:test|spec)$|Tests?$/, '');

/** Starts from what the log says. Each fact of history may then overrule those before it. */
export function classify({ symptom, tests, files, branch, passedOnRerun, changedFiles, earlier }: Facts): Verdict {
  const verdict: Verdict = symptom
    ? { ...pick(symptom), evidence: [{ kind: 'log', reason: symptom.reason, line: symptom.line }] }
    : { classification: 'unknown', confidence: 'low', evidence: [] };
  const note = (kind: Evidence['kind'], reason: string, classification?: Classification, confidence?: Confidence) => {
    verdict.evidence.push({ kind, reason });
    Object.assign(verdict, classification && { classification, confidence });
  };
  const is = (...classes: Classification[]): boolean => classes.includes(verdict.classification);

  const changed = changedFiles ?? [];
  const locks = changed.filter(pinsVersions);
  const named = new Set(files.map(({ path }) => path));
  const tested = new Set([...named].filter(isTest).map(stemOf));
  const touched = changed.filter((path) => named.has(path) || (isCode(path) && tested.has(stemOf(path))));
  if (locks.length > 0 && !is('environmental', 'flaky')) {
    if (is('dependency')) note('change', `The change edits ${someOf(locks)}`, 'dependency', 'high');
    else if (changed.some(isCode)) note('change', `The change edits ${someOf(locks)} as well as code`);
    else note('change', `The change edits ${someOf(locks)} and no code`, 'dependency', 'medium');
  }
  if (touched.length > 0 && is('regression', 'unknown', 'flaky')) {
    const reason = `The change edits ${someOf(touched)}, which the failure names or tests`;
    if (is('flaky') && verdict.confidence !== 'low') note('change', reason);
    else note('change', reason, 'regression', is('regression') ? 'high' : 'low');
  } else if (is('regression') && changed.some(isCode))
    note('change', `The change edits ${someOf(changed.filter(isCode))}`);

  const branches = [
    ...new Set(earlier.flatMap(({ ciRun }) => (ciRun.branch && ciRun.branch !== branch ? ciRun.branch : []))),
  ];
  const inherited = earlier.find(({ isInherited, fix, passedOnRerun }) => isInherited && !fix && !passedOnRerun);
  const recovered = earlier.find(({ passedOnRerun }) => passedOnRerun);
  const mayBeFlaky = touched.length === 0 && !is('environmental', 'dependency');
  if (recovered) {
    const reason = `The same failure went away on a rerun before (${recovered.runId})`;
    note('earlier_runs', reason, mayBeFlaky ? 'flaky' : undefined, 'medium');
  } else if (inherited) {
    const commit = asCode(inherited.ciRun.commit!.slice(0, 10));
    note(
      'earlier_runs',
      `The same failure already occurred at ${commit}, which this commit builds on (${inherited.runId})`,
    );
  } else if (branches.length > 0 && branch) {
    // A compile error is deterministic, so only a failure of tests can be flaky.
    const isFlaky = mayBeFlaky && branches.length >= BRANCHES_FOR_FLAKY && (tests.length > 0 || is('flaky'));
    note('earlier_runs', `The same failure was seen on ${someOf(branches)}`, isFlaky ? 'flaky' : undefined, 'medium');
  }

  if (passedOnRerun) {
    const reason = `The same commit passed this workflow in run ${passedOnRerun.id}, attempt ${passedOnRerun.attempt ?? 1}`;
    note('rerun', reason, is('environmental', 'dependency') ? 'environmental' : 'flaky', 'high');
  }
  return verdict;
}

const pick = ({ classification, confidence }: Omit<Verdict, 'evidence'>) => ({ classification, confidence });
