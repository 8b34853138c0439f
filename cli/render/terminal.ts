import { styleText } from 'node:util';
import { truncate, collapseWhitespace } from '#contracts/text';

export type Style = 'bold' | 'dim' | 'inverse' | 'red' | 'green' | 'yellow' | 'cyan';

const isColourful = (stream: NodeJS.WriteStream): boolean => stream.isTTY && stream.hasColors();

/** Replaces control characters, with which stored text could repaint the terminal. */
export function plain(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

export function oneLine(text: string): string {
  return collapseWhitespace(plain(text));
}

export function styled(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return isColourful(stream) ? styleText(style, text, { validateStream: false }) : text;
}

/** Aligns the rows under headings on a terminal. In a pipe they are separated by tabs and have no headings. */
export function table(headings: string[], given: string[][]): string {
  const rows = given.map((row) => row.map(oneLine));
  if (!process.stdout.isTTY) return rows.map((row) => row.join('\t')).join('\n');
  if (rows.length === 0) return styled('dim', 'Nothing to show.');
  const widths = headings.map((heading, column) =>
    Math.max(heading.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  const columns = process.stdout.columns || Infinity;
  const lineOf = (row: string[]): string => {
    const line = row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
    return truncate(line, columns);
  };
  return [styled('dim', lineOf(headings.map((heading) => heading.toUpperCase()))), ...rows.map(lineOf)].join('\n');
}

/** Aligns labels and their values, and leaves out the empty ones. */
export function fields(entries: Record<string, string | null | undefined | false>): string {
  const shown = Object.entries(entries).filter((entry): entry is [string, string] => !!entry[1]);
  const width = Math.max(...shown.map(([label]) => label.length)) + 2;
  return shown.map(([label, value]) => styled('dim', `${label}:`.padEnd(width)) + oneLine(value)).join('\n');
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

export const memories = (count: number): string => counted(count, 'memory', 'memories');

export function minuteOf(instant: string): string {
  return `${instant.slice(0, 10)} ${instant.slice(11, 16)}Z`;
}
