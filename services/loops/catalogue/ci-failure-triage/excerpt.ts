import { eachLine, linesIn, type Span } from './lines.ts';
import { shapeOf, weightOf, WEIGHTS } from './signs.ts';
import { StepReader, STOPPED, type Step } from './steps.ts';

const EXCERPT_LINES = 40;
/** Shown before the first sign, where there is room. */
const LEAD = 6;
const MOST_MARKS = 20_000;
/** Each further sign in a passage counts this much of the one before, so that many weak ones lose to one strong one. */
const FURTHER = 0.3;
const OUTSIDE_FAILED_STEP = 0.15;
const IN_LATER_FAILED_STEP = 0.7;
/** What the last lines of a failed step are worth for being that. */
const AT_THE_END = 4;
/** Far from the end of its step, a sign falls to this share: halfway there at `REACH` lines. */
const FAR = 0.8;
const REACH = 200;
/** Later failures often follow from the first. */
const FIRST_FAILURE = 2;
const REPEATED = 0.6;

/** A line with a sign of failure. */
export interface Mark {
  line: number;
  text: string;
  weight: number;
}

export interface Excerpt extends Span {
  text: string;
}

export interface Reading {
  excerpt: Excerpt;
  /** The failed step that the excerpt is of, if the log tells. */
  step: Step | undefined;
  /** Of the failed steps, or of the whole log if it names none. */
  marks: Mark[];
}

/** Finds the passage of a plain log that best explains its failure. */
export async function readLog(log: string): Promise<Reading> {
  const reader = new StepReader();
  const all: Mark[] = [];
  const lastLine = await eachLine(log, (text, line) => {
    const weight = reader.read(text, line) ? 0 : STOPPED.test(text) ? WEIGHTS.specific : weightOf(text);
    // Of too many, the first and the last are kept.
    if (weight > 0 && all.push({ line, text, weight }) > MOST_MARKS) all.splice(MOST_MARKS / 2, MOST_MARKS / 4);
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
    const nearness = step ? FAR + (1 - FAR) / (1 + (step.endLine - line) / REACH) : OUTSIDE_FAILED_STEP;
    const order = (line === first?.line ? FIRST_FAILURE : 1) * (index > 0 ? IN_LATER_FAILED_STEP : 1);
    return { line, worth: (weight * nearness * order) / times ** REPEATED };
  });
}

function bestSpan(marks: Mark[], failed: Span[], lastLine: number): Span {
  const signs = weighed(marks, failed);
  // What follows is cleaning up.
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
      worths.reduce((sum, worth, rank) => sum + worth * FURTHER ** rank, 0) +
      (ending < 0 ? 0 : AT_THE_END * (ending > 0 ? IN_LATER_FAILED_STEP : 1));
    if (score <= Math.max(best.score, 0)) continue;
    const kept = inside.filter(({ worth }) => worth >= worths[0]! / 4).map(({ line }) => line);
    if (ending >= 0) kept.push(failed[ending]!.endLine);
    best = { score, first: Math.min(...kept), last: Math.max(...kept) };
  }
  const stepEnd = failed.find((step) => holds(step, best.last))?.endLine ?? lastLine;
  const endLine = Math.min(Math.max(best.last, best.first - LEAD + EXCERPT_LINES - 1), stepEnd);
  return { startLine: Math.max(1, endLine - EXCERPT_LINES + 1), endLine };
}
