import MarkdownIt from 'markdown-it';
import { collapseWhitespace } from '#contracts/text';

/** A place where a document may be split. Lines count from 0, and `end` is the first after it. */
export interface Block {
  start: number;
  end: number;
  heading?: { depth: number; title: string };
}

/** This parser skips inline markup, since only the block structure is needed. */
export const blockParser = new MarkdownIt({ html: true }).disable([
  'inline',
  'linkify',
  'replacements',
  'smartquotes',
  'text_join',
]);
const ADORNMENT = /^([!-/:-@[-`{-~])\1+\s*$/;

/** An underline of this length counts even under a longer title. */
const LONG_ENOUGH = 4;

export function markdownBlocks(source: string): Block[] {
  const tokens = blockParser.parse(source, {});
  return tokens.flatMap(({ type, tag, level, map }, index): Block[] => {
    if (!map) return [];
    const [start, end] = map;
    if (type === 'heading_open' && level === 0)
      return [
        {
          start,
          end,
          heading: { depth: Number(tag.slice(1)) - 1, title: collapseWhitespace(tokens[index + 1]?.content ?? '') },
        },
      ];
    return level === 0 || type === 'tr_open' || (type === 'list_item_open' && level === 1) ? [{ start, end }] : [];
  });
}

/** In reStructuredText a title is underlined, perhaps overlined too, and each new style of line is one level deeper. */
export function restructuredBlocks(source: string): Block[] {
  const lines = source.split('\n');
  const [blocks, styles]: [Block[], string[]] = [[], []];
  for (let start = 0; start < lines.length; start++) {
    const before = blocks.at(-1);
    if (!/^\S/.test(lines[start]!) || (lines[start - 1]?.trim() && !before?.heading)) continue;
    if (before && !before.heading) before.end = start;
    const over = Number(ADORNMENT.test(lines[start]!));
    const [title, under = ''] = [collapseWhitespace(lines[start + over] ?? ''), lines[start + over + 1]];
    if (
      !title ||
      ADORNMENT.test(title) ||
      !ADORNMENT.test(under) ||
      under.trim().length < Math.min(title.length, LONG_ENOUGH)
    ) {
      blocks.push({ start, end: lines.length });
      continue;
    }
    const style = `${over}${under[0]}`;
    if (!styles.includes(style)) styles.push(style);
    blocks.push({ start, end: start + over + 2, heading: { depth: styles.indexOf(style), title } });
    start += over + 1;
  }
  return blocks;
}

/** Secure mode includes no other files, so all line numbers refer to this one. */
export async function asciiDocBlocks(source: string): Promise<Block[]> {
  const { load, NullLogger } = await import('@asciidoctor/core');
  const lines = source.split('\n');
  const document = await load(source, { sourcemap: true, safe: 'secure', logger: new NullLogger() });
  const blocks = new Map<number, Block>();
  for (const node of document.findBy({})) {
    const start = (node.getLineNumber() ?? 1) - 1;
    const title = /^[=#]+ +(.*)/.exec(lines[start] ?? '')?.[1];
    if (node.getContext() === 'section' && title)
      blocks.set(start, {
        start,
        end: start + 1,
        heading: { depth: node.getLevel() ?? 0, title: collapseWhitespace(title) },
      });
    // A paragraph is a safe place to split. A listing may have a title or attributes above its first line.
    else if (node.getContext() === 'paragraph') blocks.set(start, { start, end: lines.length });
  }
  const ordered = [...blocks.values()].sort((a, b) => a.start - b.start);
  return ordered.map((block, index) =>
    block.heading ? block : { ...block, end: ordered[index + 1]?.start ?? block.end },
  );
}
