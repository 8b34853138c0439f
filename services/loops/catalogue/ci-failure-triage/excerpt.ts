import { eachLine, linesIn, type Span } from './lines.ts';
import { shapeOf, weightOf, WEIGHTS } from './signs.ts';
import { StepReader, JOB_STOPPED, type Step } from './steps.ts';

const EXCERPT_LINES = 40;
/** The excerpt starts this many lines before its first sign of failure, where there is room. */
const LINES_BEFORE_FIRST_SIGN = 6;
const MAX_MARKS = 20_000;
/** Each further sign in a passage counts this share of the one before, so that many weak signs lose to a strong one. */
const NEXT_SIGN_SHARE = 0.3;
const OUTSIDE_FAILED_STEP = 0.15;
const IN_LATER_FAILED_STEP = 0.7;
/** A passage scores this much for holding the last line of a failed step. */
const STEP_END_BONUS = 4;
/**
 * Far from the end of its step, a sign falls to this share of its weight. It is halfway there at `HALFWAY_LINES` lines.
 */
const FAR_SIGN_SHARE = 0.8;
const HALFWAY_LINES = 200;
/** The first specific failure counts extra, because later failures often follow from it. */
const FIRST_FAILURE_FACTOR = 2;
/** The nth print of a line has its weight divided by n to this power. */
const REPEAT_EXPONENT = 0.6;

/** A line with a sign of failure. */
export interface Mark {
  line: number;
  text: string;
  weight: number;
}

export interface Excerpt extends Span {
  text: string;
}

export interface LogReading {
  excerpt: Excerpt;
  /** The failed step that holds the excerpt, if the log names its steps. */
  step: Step | undefined;
  /** The signs of failure in the failed steps, or in the whole log if it names no steps. */
  marks: Mark[];
}

/** Finds the passage of a plain log that best explains its failure. */
export async function readLog(log: string): Promise<LogReading> {
  const reader = new StepReader();
  const all: Mark[] = [];
  const lastLine = await eachLine(log, (text, line) => {
    const weight = reader.read(text, line) ? 0 : JOB_STOPPED.test(text) ? WEIGHTS.specific : weightOf(text);
    // If there are too many marks, those in the middle are dropped to bound the memory used.
    if (weight > 0 && all.push({ line, text, weight }) > MAX_MARKS) all.splice(MAX_MARKS / 2, MAX_MARKS / 4);
  });
  const named = reader.finish().filter(({ hasFailed }) => hasFailed);
  const failed = named.length > 0 ? named : [{ startLine: 1, endLine: lastLine }];
  const span = bestSpan(all, failed, lastLine);
  const lines = await linesIn(log, span);
  const [first, last] = [Math.max(lines.findIndex(Boolean), 0), Math.max(lines.findLastIndex(Boolean), 0)];
  return {
    excerpt: {
      startLine: span.startLine + first,
      endLine: span.startLine + last,
      text: lines.slice(first, last + 1).join('\n'),
    },
    step: named.find(({ endLine }) => endLine >= span.startLine) ?? named.at(-1),
    marks: all.filter(({ line }) => failed.some((step) => holds(step, line))),
  };
}

export const holds = ({ startLine, endLine }: Span, line: number): boolean => startLine <= line && line <= endLine;

/** A sign counts less outside a failed step, far from its end, and each time that it is repeated. */
function weighed(marks: Mark[], failed: Span[]): { line: number; worth: number }[] {
  const seen = new Map<string, number>();
  const first = marks.find(
    ({ line, weight }) => weight === WEIGHTS.specific && failed.some((step) => holds(step, line)),
  );
  return marks.map(({ line, text, weight }) => {
    const index = failed.findIndex((step) => holds(step, line));
    const shape = `${index} ${shapeOf(text)}`;
    const times = (seen.get(shape) ?? 0) + 1;
    seen.set(shape, times);
    const step = failed[index];
    const nearness = step
      ? FAR_SIGN_SHARE + (1 - FAR_SIGN_SHARE) / (1 + (step.endLine - line) / HALFWAY_LINES)
      : OUTSIDE_FAILED_STEP;
    const order = (line === first?.line ? FIRST_FAILURE_FACTOR : 1) * (index > 0 ? IN_LATER_FAILED_STEP : 1);
    return { line, worth: (weight * nearness * order) / times ** REPEAT_EXPONENT };
  });
}

function bestSpan(marks: Mark[], failed: Span[], lastLine: number): Span {
  const signs = weighed(marks, failed);
  // Lines after the last failed step only clean up, so their errors do not count.
  const lastEnd = failed.at(-1)!.endLine;
  const starts = [...signs.map(({ line }) => line), ...failed.map(({ endLine }) => endLine - EXCERPT_LINES + 1)];
  let [best, next] = [{ score: -1, first: 1, last: 1 }, 0];
  for (const start of starts.sort((a, b) => a - b)) {
    while (signs[next] && signs[next]!.line < start) next++;
    const span = { startLine: start, endLine: start + EXCERPT_LINES - 1 };
    const inside = signs.slice(next, next + EXCERPT_LINES).filter(({ line }) => holds(span, line) && line <= lastEnd);
    const ending = failed.findIndex(({ endLine }) => holds(span, endLine));
    const worths = inside.map(({ worth }) => worth).sort((a, b) => b - a);
    const score =
      worths.reduce((sum, worth, rank) => sum + worth * NEXT_SIGN_SHARE ** rank, 0) +
      (ending < 0 ? 0 : STEP_END_BONUS * (ending > 0 ? IN_LATER_FAILED_STEP : 1));
    if (score <= Math.max(best.score, 0)) continue;
    const kept = inside.filter(({ worth }) => worth >= worths[0]! / 4).map(({ line }) => line);
    if (ending >= 0) kept.push(failed[ending]!.endLine);
    best = { score, first: Math.min(...kept), last: Math.max(...kept) };
  }
  const stepEnd = failed.find((step) => holds(step, best.last))?.endLine ?? lastLine;
  const endLine = Math.min(Math.max(best.last, best.first - LINES_BEFORE_FIRST_SIGN + EXCERPT_LINES - 1), stepEnd);
  return { startLine: Math.max(1, endLine - EXCERPT_LINES + 1), endLine };
}
