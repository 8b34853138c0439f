import { sha256 } from '#contracts/sha256';
import { holds, readLog, type Excerpt, type Mark } from './excerpt.ts';
import { distinct, failingTests, type FailingTest, type LogLine } from './culprits.ts';
import { linesIn } from './lines.ts';
import { shapeOf, WEIGHTS } from './signs.ts';
import { messageAfter, symptomIn, type Symptom } from './symptoms.ts';

const MOST_SIGNS = 2000;
const BESIDE = 3;

/** All that the log alone tells. */
export interface Failure {
  excerpt: Excerpt;
  command: string | null;
  /** The one line that says most. */
  cause: LogLine | null;
  symptom: Symptom | undefined;
  tests: FailingTest[];
  /** The excerpt's lines, then the strong signs elsewhere in the failed steps. */
  lines: LogLine[];
  /** The same for the same failure in another run. Null where the log gives nothing to know it by. */
  signature: string | null;
}

export async function failureIn(log: string): Promise<Failure> {
  const { excerpt, step, marks } = await readLog(log);
  const passage = excerpt.text.split('\n').map((text, index) => ({ line: excerpt.startLine + index, text }));
  const own = passage.filter(({ line }) => !step || holds(step, line));
  const shown = own.length > 0 ? own : passage;
  // A weak sign beside a strong one is often its message, with a file's name.
  const isBeside = (line: number, other?: Mark): boolean =>
    other?.weight === WEIGHTS.specific && Math.abs(other.line - line) <= BESIDE;
  const signs = marks
    .filter(
      ({ line, weight }, at) =>
        weight >= WEIGHTS.error || isBeside(line, marks[at - 1]) || isBeside(line, marks[at + 1]),
    )
    .slice(0, MOST_SIGNS);
  // An exit code can tell of a kill.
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

/** Without folders, which differ between machines. */
function signatureOf(cause: LogLine | null, tests: FailingTest[]): string | null {
  if (!cause) return null;
  const shape = shapeOf(cause.text.replace(/(?<![^\s('"])[^\s('"]*[/\\]/g, ''));
  const parts = [shape, ...tests.map(({ name }) => name).sort()];
  return sha256(JSON.stringify(parts)).slice(0, 12);
}
