import { sha256 } from '#contracts/sha256';
import { holds, readLog, type Excerpt, type Mark } from './excerpt.ts';
import { distinct, failingTests, type FailingTest, type LogLine } from './culprits.ts';
import { linesIn } from './lines.ts';
import { shapeOf, WEIGHTS } from './signs.ts';
import { messageAfter, symptomIn, type Symptom } from './symptoms.ts';

const MAX_SIGNS = 2000;
/** A weak sign is kept if it is within this many lines of a specific one. */
const NEIGHBOUR_LINES = 3;
/** Matches `/work/src/` in `/work/src/tax.js:4`. */
const FOLDERS_OF_A_PATH = /(?<![^\s('"])[^\s('"]*[/\\]/g;

/** What the log says of a failure, before history and memory are consulted. */
export interface Failure {
  excerpt: Excerpt;
  command: string | null;
  /** The line that best explains the failure. */
  cause: LogLine | null;
  symptom: Symptom | undefined;
  tests: FailingTest[];
  /** The excerpt's lines, then the strong signs elsewhere in the failed steps. */
  lines: LogLine[];
  /** Identifies this failure across runs. It is null if no cause was found. */
  signature: string | null;
}

export async function failureIn(log: string): Promise<Failure> {
  const { excerpt, step, marks } = await readLog(log);
  const passage = excerpt.text.split('\n').map((text, index) => ({ line: excerpt.startLine + index, text }));
  const own = passage.filter(({ line }) => !step || holds(step, line));
  const shown = own.length > 0 ? own : passage;
  // A weak sign beside a strong one is often its message, with a file's name.
  const isBeside = (line: number, other?: Mark): boolean =>
    other?.weight === WEIGHTS.specific && Math.abs(other.line - line) <= NEIGHBOUR_LINES;
  const signs = marks
    .filter(
      ({ line, weight }, at) =>
        weight >= WEIGHTS.error || isBeside(line, marks[at - 1]) || isBeside(line, marks[at + 1]),
    )
    .slice(0, MAX_SIGNS);
  // The exit line is read too, because its code can show that the process was killed.
  const exitLine = step?.endLine ?? excerpt.endLine;
  const [exit = ''] = await linesIn(log, { startLine: exitLine, endLine: exitLine });
  const symptom = symptomIn([...shown, { line: exitLine, text: exit }]);
  const [strongest] = marks
    .filter(({ line, weight }) => holds(excerpt, line) && weight >= WEIGHTS.word)
    .sort((a, b) => b.weight - a.weight);
  const telling = symptom ? (messageAfter(symptom, shown) ?? symptom) : strongest;
  const cause = telling ? { line: telling.line, text: telling.text.trim() } : null;
  const lines = distinct<LogLine>([...shown, ...signs], ({ line }) => line);
  const tests = failingTests(lines);
  return {
    excerpt,
    command: step?.command ?? null,
    cause,
    symptom,
    tests,
    lines,
    signature: signatureOf(cause, tests),
  };
}

/** Hashes the cause and the failing tests. Folders are left out, because they differ between machines. */
function signatureOf(cause: LogLine | null, tests: FailingTest[]): string | null {
  if (!cause) return null;
  const shape = shapeOf(cause.text.replace(FOLDERS_OF_A_PATH, ''));
  const parts = [shape, ...tests.map(({ name }) => name).sort()];
  return sha256(JSON.stringify(parts)).slice(0, 12);
}
