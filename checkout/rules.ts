import { collapseWhitespace } from '#contracts/text';
import { blockParser } from './outline.ts';
import { sectionsOf, type Outline, type Section } from './sections.ts';

/** A numbered list under these words is a procedure, whose steps would mislead as separate memories. */
const PROCEDURE = /\b(?:steps?|order|how to|workflow|process|procedure|checklist|releas\w+|set ?up)\b/i;
const LONGEST_LEAD = 300;

/** Makes a section of each list item in a rules file. The rest is split like any other document. */
export function rulesOf({ lines, blocks }: Outline): Section[] {
  const tokens = blockParser.parse(lines.map((line) => line ?? '').join('\n'), {});
  const [rest, rules, trail]: [Outline['lines'], Section[], string[]] = [[...lines], [], []];
  let [lead, isSplit] = ['', false];
  for (const [index, { type, tag, level, map }] of tokens.entries()) {
    if (!map) continue;
    if (type === 'heading_open' && level === 0) {
      trail.length = Number(tag.slice(1)) - 1;
      trail.push(collapseWhitespace(tokens[index + 1]!.content));
    } else if (level === 0 && type.endsWith('_list_open')) {
      const before = tokens[index - 1]?.type === 'paragraph_close' ? tokens[index - 2] : undefined;
      const isLead = !!before && /:\W{0,3}$/.test(before.content) && before.content.length <= LONGEST_LEAD;
      lead = isLead ? collapseWhitespace(before.content) : '';
      isSplit = type === 'bullet_list_open' || !PROCEDURE.test(`${trail.at(-1)} ${lead}`);
      if (isLead && isSplit) rest.fill(null, ...before.map!);
    } else if (type === 'list_item_open' && level === 1 && isSplit) {
      const item = lines
        .slice(...map)
        .join('\n')
        .trimEnd();
      // An item keeps its heading and lead-in, since an item under "Never" would mean the opposite without them.
      const context = [trail.at(-1) && !/\.md$/i.test(trail.at(-1)!) && `${trail.at(-1)!.replace(/:$/, '')}:`, lead];
      const text = [...context, item.replace(/^\s*(?:[-*+]|\d+[.)])\s*/, '')].filter(Boolean).join(' ');
      if (/[\p{L}\p{N}]/u.test(item))
        rules.push({
          headings: trail.filter(Boolean),
          text,
          startLine: map[0] + 1,
          endLine: map[0] + item.split('\n').length,
        });
      rest.fill(null, ...map);
    }
  }
  const hasProse = rest.some(
    (line, index) =>
      line?.trim() && !blocks.some(({ heading, start, end }) => heading && start <= index && index < end),
  );
  const others = hasProse || rules.length === 0 ? sectionsOf({ lines: rest, blocks }) : [];
  return [...others, ...rules].sort((a, b) => a.startLine - b.startLine);
}
