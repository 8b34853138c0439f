import { undecoratedLines } from './decoration.ts';
import { asciiDocBlocks, markdownBlocks, restructuredBlocks, type Block } from './outline.ts';

export interface Section {
  /** The headings above it, outermost first. */
  headings: string[];
  text: string;
  /** Lines count from 1, and both ends are included. */
  startLine: number;
  endLine: number;
}

/** A longer section is split between its blocks, so that a citation points at something a person can read. */
const SECTION_LENGTH = 2400;
/** Matches what a reader does not see: comments, and reStructuredText's labels and one-line directives. */
const UNSEEN = /<!--[^]*?(?:-->|$)|(?<=^|\n)\.\. (?!(?:note|warning|important|caution|danger|tip)::).*/g;

export interface Outline {
  /** A line that is only decoration is null. */
  lines: (string | null)[];
  blocks: Block[];
}

/**
 * The file's extension decides the format, and plain text is read as reStructuredText. `body` must have `\n` line ends.
 */
export async function outlineOf(path: string, body: string): Promise<Outline> {
  if (/\.(?:adoc|asciidoc)$/i.test(path))
    return {
      lines: body.split('\n').map((line) => (/^image::/.test(line) ? null : line)),
      blocks: await asciiDocBlocks(body),
    };
  if (/\.(?:rst|txt)$/i.test(path)) return { lines: body.split('\n'), blocks: restructuredBlocks(body) };
  const lines = undecoratedLines(body, { isMdx: /\.mdx$/i.test(path) });
  const titleAt = ({ start, heading }: Block): string =>
    /^ *#+ +(.*?)[ #]*$/.exec(lines[start] ?? '')?.[1] ?? heading!.title;
  const blocks = markdownBlocks(body).map((block) =>
    block.heading?.title.includes('[![') ? { ...block, heading: { ...block.heading, title: titleAt(block) } } : block,
  );
  return { lines, blocks };
}

/** Splits a document by heading. A heading with nothing under it yields no section. */
export function sectionsOf({ lines: given, blocks }: Outline): Section[] {
  const lines = given.map((line) => line ?? '');
  /** The blank line after a decoration is dropped with it. */
  const isKept = (line: number): boolean => given[line] !== null && !(given[line - 1] === null && !lines[line]?.trim());
  const sections: Section[] = [];
  const trail: string[] = [];
  let open: { from: number; bodyFrom: number } = { from: 0, bodyFrom: 0 };

  const closeAt = (end: number): void => {
    let [from, to] = [open.from, end];
    while (to > from && !lines[to - 1]?.trim()) to--;
    while (from < to && !lines[from]?.trim()) from++;
    const body = lines.slice(Math.max(from, open.bodyFrom), to).join('\n');
    if (/[\p{L}\p{N}]/u.test(body.replace(UNSEEN, ''))) {
      sections.push({
        headings: trail.filter(Boolean),
        text: lines
          .slice(from, to)
          .filter((_, index) => isKept(from + index))
          .join('\n'),
        startLine: from + 1,
        endLine: to,
      });
    }
    open = { from: end, bodyFrom: end };
  };

  for (const { start, end, heading } of blocks) {
    if (heading) {
      closeAt(start);
      trail.length = heading.depth;
      trail.push(heading.title);
      open.bodyFrom = end;
    } else {
      const lengthTo = (line: number): number => lines.slice(open.from, line).join('\n').length;
      if (lengthTo(end) > SECTION_LENGTH && lengthTo(start) > SECTION_LENGTH / 4) closeAt(start);
    }
  }
  closeAt(lines.length);
  // Some instruction files consist only of headings. Such a file becomes one section.
  if (sections.length === 0 && blocks.filter(({ heading }) => heading).length > 1) {
    open = { from: 0, bodyFrom: 0 };
    trail.length = 0;
    closeAt(lines.length);
  }
  return sections;
}
