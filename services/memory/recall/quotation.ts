import { blockParser } from '#checkout/outline';

const MAX_QUOTATION_LENGTH = 1000;
/** Matches a Markdown heading, or a title with its underline. */
const HEADING = /^(?:#{1,6} .*|.+\r?\n([=~^-])\1{2,})\r?\n\s*(?=\S)/;
/**
 * Matches a block that leads into the next: it ends in a colon, or is a reStructuredText directive whose body follows.
 */
const LEADS_ON = /:\s*$|^\.\. /;

interface Block {
  start: number;
  end: number;
  isHeading: boolean;
}

/** The matching passage often only introduces the topic, so the quotation continues by whole paragraphs. */
export function quotationOf(text: string, passage = text): string {
  const quotation = text.length <= MAX_QUOTATION_LENGTH ? text : (readOn(text, passage) ?? passage);
  return quotation.trim().replace(HEADING, '');
}

function readOn(text: string, passage: string): string | undefined {
  const at = text.indexOf(passage);
  if (at < 0) return undefined;
  const blocks = blocksBefore(text, at + MAX_QUOTATION_LENGTH).filter(({ end }) => end > at);
  const touched = blocks.filter(({ start }) => start < at + passage.length);
  const fits = ({ end }: Block): boolean => end - touched[0]!.start <= MAX_QUOTATION_LENGTH;
  let last = touched.at(-1);
  if (!last || !fits(last)) return undefined;
  for (const block of blocks.slice(touched.length)) {
    if (!fits(block) || block.isHeading) break;
    if (!LEADS_ON.test(text.slice(block.start, block.end))) last = block;
  }
  return text.slice(Math.min(at, touched[0]!.start), Math.max(at + passage.length, last.end));
}

/**
 * Returns the top-level blocks up to `limit`. One that is cut off there ends after `limit`, so it is not taken for
 * complete.
 */
function blocksBefore(text: string, limit: number): Block[] {
  // In reStructuredText, tildes as long as the line above underline it, and open no fence.
  const read = text
    .slice(0, limit + 1)
    .replace(/^(.+)(\r?\n)(~+)$/gm, (lines, title: string, newline: string, tildes: string) =>
      title.length === tildes.length ? title + newline + '='.repeat(title.length) : lines,
    );
  const lineStarts = [0, ...Array.from(read.matchAll(/\r\n?|\n/g), ({ index, 0: { length } }) => index + length)];
  return blockParser.parse(read, {}).flatMap(({ level, map, type }) => {
    if (level > 0 || !map) return [];
    const [start, end] = map.map((line) => lineStarts[line] ?? read.length) as [number, number];
    return { start, end, isHeading: type === 'heading_open' };
  });
}
