import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { oneLine } from '../render/terminal.ts';

const GAP = '  ';
/** The last column says what a row is about, so it keeps this share of the width. */
const LAST_SHARE = 0.4;
const NARROWEST = 3;

/** Cuts or pads a text to exactly this many terminal cells. A wide character takes two. */
export function fitted(given: string, width: number): string {
  const text = oneLine(given.slice(0, 20 * width).toWellFormed());
  let [shown, used] = [text, stringWidth(text)];
  if (used > width) {
    [shown, used] = ['', 1];
    for (const { segment } of new Intl.Segmenter().segment(text)) {
      if (used + stringWidth(segment) > width) break;
      [shown, used] = [shown + segment, used + stringWidth(segment)];
    }
    shown += '…';
  }
  return shown + ' '.repeat(Math.max(width - used, 0));
}

/** Narrows the widest of the other columns until the last one has its share. */
export function columnWidths(rows: string[][], width: number): number[] {
  const widths = rows[0]!
    .slice(0, -1)
    .map((_, column) => Math.max(1, ...rows.map((row) => stringWidth(oneLine(row[column]!.slice(0, width))))));
  const left = (): number => width - widths.reduce((sum, taken) => sum + taken + GAP.length, 0);
  while (left() < LAST_SHARE * width && Math.max(...widths) > NARROWEST)
    widths[widths.lastIndexOf(Math.max(...widths))]!--;
  return [...widths, Math.max(left(), 1)];
}

export const tableLine = (cells: string[], widths: number[]): string =>
  cells.map((cell, column) => fitted(cell, widths[column]!)).join(GAP);

/** Wraps lines so that a continuation keeps the indent, the quotation bar, or the alignment after a label. */
export function wrapped(text: string, width: number): string[] {
  return text
    .replaceAll('\t', '    ')
    .split('\n')
    .flatMap((line) => {
      if (stringWidth(line) <= width) return line;
      // eslint-disable-next-line no-control-regex -- a label may be dimmed
      const [lead = ''] = /^ +(?:\| )?|^(?:\x1b\[2m)?[^:\x1b]{2,22}: +(?:\x1b\[22m)?/.exec(line) ?? [];
      const indent = stringWidth(lead);
      if (indent > width / 2) return wrapAnsi(line, width, { hard: true }).split('\n');
      const again = lead.includes('|') ? lead : ' '.repeat(indent);
      const parts = wrapAnsi(line.slice(lead.length), width - indent, { hard: true }).split('\n');
      return parts.map((part, index) => (index === 0 ? lead : again) + part);
    });
}
