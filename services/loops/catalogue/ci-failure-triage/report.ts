import { asCode } from '#contracts/markdown';
import { truncate } from '#contracts/text';
import { section } from '../section.ts';
import type { CiRun } from '../subjects.ts';
import type { Verdict } from './classify.ts';
import type { Failure } from './failure.ts';
import type { NamedFile } from './culprits.ts';
import type { Occurrence } from './history.ts';
import type { Recalled } from './recall.ts';
import type { Classification } from './symptom-rules.ts';

const SHOWN = 5;
const LINE_LENGTH = 240;

const ADVICE: Record<Classification, string> = {
  regression: 'Reproduce it and fix the code or the test. A rerun is unlikely to help.',
  flaky: 'Run the job again. If this keeps coming back, fix or quarantine the test.',
  environmental:
    'Run the job again. If it fails in the same way, look at the machine, its network and its credentials.',
  dependency:
    'Compare the installed versions with the last run that passed, then pin the package or update the lock file.',
  unknown: 'Read the passage below: it shows no known kind of failure.',
};

/** Rules cannot tell whether a note allows a rerun or forbids it, so they leave that to its reader. */
function adviceOn({ classification, memories }: Triage): string {
  const advisesRerun = classification === 'flaky' || classification === 'environmental';
  return advisesRerun && memories.some(({ isNote }) => isNote)
    ? 'Read the notes below first. If one is about this failure, go by it: the log alone cannot tell whether it is real.'
    : ADVICE[classification];
}

export interface Triage extends Verdict, Pick<Failure, 'excerpt' | 'command' | 'cause' | 'tests' | 'signature'> {
  ciRun: CiRun;
  files: NamedFile[];
  earlier: Occurrence[];
  memories: Recalled[];
  missing: string[];
  method: 'rules' | 'llm';
}

export const shortened = (text: string): string => truncate(text, LINE_LENGTH);
export const placeOf = ({ path, line }: NamedFile): string => (line ? `${path}:${line}` : path);

const listed = (title: string, items: string[]): string[] => section(title, items, SHOWN);

function describeRun({ name, branch, commit }: CiRun): string {
  const parts = [name && asCode(name), branch && `on ${asCode(branch)}`, commit && `at ${asCode(commit.slice(0, 10))}`];
  return parts.filter(Boolean).join(' ');
}

function describeEarlier({ runId, at, ciRun, passedOnRerun, fix }: Occurrence): string {
  const commits = fix?.commits.map(({ id, subject }) => asCode(`${id.slice(0, 10)} ${shortened(subject)}`)).join(', ');
  const ending = passedOnRerun
    ? 'it passed on a rerun'
    : fix &&
      `it next passed ${commits ? `after ${commits}` : describeRun({ ...fix.ciRun, name: undefined, branch: undefined })}`;
  const where = describeRun({ ...ciRun, name: undefined });
  return `${[at.slice(0, 10), where].filter(Boolean).join(' ')} (${runId})${ending ? `: ${ending}` : ''}`;
}

const describeMemory = ({ memoryId, text, cautions }: Recalled): string =>
  asCode(`${memoryId}: ${cautions.map((caution) => `{${caution}} `).join('')}${text}`);

/** Each line begins with its number, so that none can close the fence. */
function fenced({ startLine, endLine, text }: Failure['excerpt']): string {
  const lines = text
    .split('\n')
    .flatMap((line, index) =>
      line ? `${String(startLine + index).padStart(String(endLine).length)}  ${shortened(line)}` : [],
    );
  return ['```text', ...lines, '```'].join('\n');
}

export function reportOf(triage: Triage): string {
  const { classification, confidence, evidence, ciRun, command, cause, excerpt, method } = triage;
  const where = [describeRun(ciRun), command && `in ${asCode(shortened(command))}`].filter(Boolean).join(', ');
  return [
    `### CI failure: ${classification}${classification === 'unknown' ? '' : ` (${confidence} confidence)`}`,
    [where && `Failed: ${where}`, cause && `Line ${cause.line}: ${asCode(shortened(cause.text))}`]
      .filter(Boolean)
      .join('\n\n'),
    adviceOn(triage),
    ...section('From memory', triage.memories.map(describeMemory)),
    ...listed(
      'Evidence',
      evidence.map(({ reason, line }) => (line ? `${reason} (line ${line})` : reason)),
    ),
    ...listed(
      'Failing tests',
      triage.tests.map(({ name }) => asCode(name)),
    ),
    ...listed(
      'Files',
      triage.files.map((file) => asCode(placeOf(file))),
    ),
    ...listed('Seen before', triage.earlier.map(describeEarlier)),
    `**Lines ${excerpt.startLine} to ${excerpt.endLine}**\n${fenced(excerpt)}`,
    ...listed('Not looked at', triage.missing.map(asCode)),
    method === 'llm' ? 'Made by rules and a language model.' : 'Made by rules, without a language model.',
  ]
    .filter(Boolean)
    .join('\n\n');
}
