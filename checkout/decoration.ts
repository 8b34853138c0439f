import MarkdownIt from 'markdown-it';

const parser = new MarkdownIt({ html: true });
const TAG = /<\/?[a-z][^<>]*>|&\w+;/gi;
const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

const ENCODED = /data:[\w/+.;=-]{0,100},[^\s"'()<>[\]]{100,}/g;
/** Matches an inline image whose data has been removed: in Markdown, in a link definition or in HTML. */
const EMPTIED_IMAGE =
  / ?!\[[^\]\n]{0,300}\]\(<?data:…>?[^)\n]{0,300}\)|^\[[^\]\n]{1,300}\]: *<?data:…>?.*| ?<img\b[^<>\n]{0,500}data:…[^<>\n]{0,500}>/gm;
/** Matches a linked image, such as `[![Build](ci.svg)](ci)`. */
const BADGE = / ?\[!\[[^\]]{0,300}\](?:\([^()]{0,1000}\)|\[[^\]]{0,300}\])\](?:\([^()]{0,1000}\)|\[[^\]]{0,300}\])/g;
const LAYOUT_TAG =
  /<\/?(?:div|p|center|picture|source|img|br|h[1-6])\b[^<>]{0,2000}>|<a\b[^<>]{0,2000}>\s*<img\b[^<>]{0,2000}>\s*<\/a>/gi;
const MDX_STATEMENT = /^(?:import .* from ['"]|import [{'"]|export (?:const|default|function) )/;

/** Takes out inline images, whose data would fill a memory. Every line keeps its number. */
export const withoutEncodedData = (source: string): string =>
  source.replace(ENCODED, 'data:…').replace(EMPTIED_IMAGE, '');

/**
 * Returns a Markdown document's lines without badges and layout. The lines of a block with no visible words, such as a
 * logo, are null.
 */
export function undecoratedLines(source: string, { isMdx = false } = {}): (string | null)[] {
  const lines: (string | null)[] = source.split('\n');
  const tokens = parser.parse(source, {});
  for (const [index, { type, map, level, content }] of tokens.entries()) {
    if (!map) continue;
    const inline = type === 'paragraph_open' ? (tokens[index + 1]?.children ?? []) : [];
    const isPictures =
      inline.some(({ type }) => type === 'image' || type === 'html_inline') &&
      !inline.some(({ type, content }) => ['text', 'code_inline'].includes(type) && hasWords(content));
    const isBareMarkup = type === 'html_block' && !hasWords(content.replace(TAG, ''));
    const isStatement = isMdx && type === 'paragraph_open' && MDX_STATEMENT.test(lines[map[0]] ?? '');
    const block = lines.slice(...map);
    if (level === 0 && (isPictures || isBareMarkup || isStatement)) lines.fill(null, ...map);
    else if (!block.includes(null) && (type === 'inline' || (type === 'html_block' && /<img\b/i.test(content)))) {
      const markup = type === 'inline' ? BADGE : LAYOUT_TAG;
      const bare = block
        .join('\n')
        .replace(markup, (found) => found.replace(/.+/g, ''))
        .split('\n');
      for (const [offset, line] of bare.entries())
        if (line !== block[offset])
          lines[map[0] + offset] = line.trim() ? (type === 'inline' ? line : line.trim()) : null;
    }
  }
  return lines;
}
