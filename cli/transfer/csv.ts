import { Readable, pipeline } from 'node:stream';
import { parse } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import type { Memory } from '#contracts';
import { LIMITS } from '#contracts/limits';
import { editableFields } from './editable.ts';
import { entryOf, fieldNamed, type Entry } from './entry.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** A spreadsheet may have a title and notes above its header. */
const LINES_ABOVE = 20;
const COLUMNS = [
  'id',
  'text',
  'summary',
  'type',
  'tags',
  'importance',
  'confidence',
  'status',
  'staleReason',
  'speaker',
  'thread',
  'occurredAt',
  'createdAt',
  'updatedAt',
];
/** A spreadsheet runs a cell that begins with one of these as a formula, unless an apostrophe comes first. */
const FORMULA = /^'*[=+\-@\t\r]/;

export interface Header {
  line: number;
  delimiter: string;
  names: string[];
}

/** Finds the first line that names a text column, and the separator that splits it into the most columns. */
export function headerIn(opening: string): Header | undefined {
  for (const [index, line] of opening.split(/\r\n?|\n/, LINES_ABOVE).entries()) {
    const [best] = DELIMITERS.map((delimiter) => ({ line: index + 1, delimiter, names: cellsOf(line, delimiter) }))
      .filter(({ names }) => names.some((name) => fieldNamed(name) === 'text'))
      .sort((a, b) => b.names.length - a.names.length);
    if (best) return best;
  }
  return undefined;
}

function cellsOf(line: string, delimiter: string): string[] {
  const [cells = []] = parseWhole(line, { delimiter, relax_quotes: true, skip_records_with_error: true });
  return cells.map((cell) => cell.trim());
}

export async function* readCsv(
  chunks: AsyncIterable<string>,
  { line, delimiter, names }: Header,
): AsyncGenerator<Entry> {
  const twice = names.find(
    (name, index) => fieldNamed(name) && names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) < index,
  );
  if (twice) throw new Error(`its header has the column "${twice}" twice`);
  const parser = parse({
    delimiter,
    from_line: line + 1,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: 2 * LIMITS.memoryBytes,
  });
  // An error in either stream destroys the parser, so the loop below throws it.
  pipeline(Readable.from(chunks), parser, () => undefined);
  let row = line;
  for await (const cells of parser as AsyncIterable<string[]>) {
    const place = `row ${++row}`;
    // A table that was copied from a chat may end with a code fence.
    if (['', '```'].includes(cells.join('').trim())) continue;
    if (cells.slice(names.length).some((cell) => cell.trim()))
      yield { place, failure: `it has more cells than the header; put a text with "${delimiter}" in double quotes` };
    else
      yield entryOf(
        place,
        Object.fromEntries(names.map((name, index) => [name || `column ${index + 1}`, valueOf(cells[index])])),
      );
  }
}

function valueOf(cell = ''): string {
  const text = cell.replace(/\r\n?/g, '\n');
  return (text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text).trim();
}

/** Excel reads the file as UTF-8 only if it has a byte-order mark. */
export const csvHeader = (): string => stringify([COLUMNS], { bom: true, record_delimiter: 'windows' });

export function csvRow(memory: Memory): string {
  const fields = { ...editableFields(memory), text: memory.text } as Record<
    string,
    string | number | string[] | undefined
  >;
  const cells = COLUMNS.map((column) => [fields[column] ?? ''].flat().join(', '));
  return stringify([cells.map((cell) => (FORMULA.test(cell) ? `'${cell}` : cell))], {
    record_delimiter: 'windows',
    quoted_match: /[\n\r;\t]/,
  });
}
