import { oneLine, styled } from './terminal.ts';

/** A report's table keeps its headings in a pipe too, since its figures mean nothing without them. */
export function grid(headings: string[], given: string[][]): string {
  const rows = [headings, ...given.map((row) => row.map(oneLine))];
  const widths = headings.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const [head = '', ...lines] = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return [styled('dim', head), ...lines].join('\n');
}

export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}
