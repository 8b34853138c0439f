import { markdownBlocks, restructuredBlocks } from '../outline.ts';

/** A heading such as "Decision", "2. Decision" or "Decision Outcome". */
export const DECISION_HEADING = /^\W*(?:\d\W*)?decision(?: outcome)?\W*$/i;
const LONGEST_DECISION = 800;

/** Finds the opening of a record's decision, in whole blocks where they fit. */
export function decisionIn(text: string): { start: number; end: number } | undefined {
  return partsOf(text).decision;
}

/**
 * A record's context describes the state that it ends, and its options those that it turns down. So a passage from
 * there comes after the decision, and names its heading.
 */
export function excerptOfRecord(text: string, passage: string): string {
  const { decision, headings } = partsOf(text);
  if (!decision) return passage;
  const decided = text.slice(decision.start, decision.end);
  if (decided.includes(passage)) return decided;
  const at = text.indexOf(passage);
  const heading = at < 0 ? undefined : headings.findLast(({ start }) => start <= at);
  return `${decided}\n\n[…] ${heading && heading.start < at ? `Under "${heading.title}": ` : ''}${passage}`;
}

function partsOf(text: string) {
  const offsets = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  const readings = [markdownBlocks, restructuredBlocks].map((read) =>
    read(text).map(({ start, end, heading }) => ({
      ...heading,
      start: offsets[start]!,
      end: offsets[end] ?? text.length,
    })),
  );
  const isDecision = ({ title = '' }: { title?: string }): boolean => DECISION_HEADING.test(title);
  const blocks = readings.find((reading) => reading.some(isDecision)) ?? [];
  const headings = blocks.filter(({ title }) => title);
  const opening = blocks.find(isDecision);
  if (!opening) return { headings };
  const { start, depth = 0 } = opening;
  const next = headings.find((heading) => heading.start > start && heading.depth! <= depth)?.start ?? text.length;
  const limit = Math.min(next, start + LONGEST_DECISION);
  const end = blocks.findLast((block) => !block.title && block.start > start && block.end <= limit)?.end ?? limit;
  return {
    headings,
    decision: {
      start,
      end:
        start +
        text
          .slice(start, end)
          .trimEnd()
          .replace(/[\ud800-\udbff]$/, '').length,
    },
  };
}
