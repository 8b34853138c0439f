import stringWidth from 'string-width';
import { columnWidths, fitted, tableLine, wrapped } from '../../cli/tui/fit.ts';
import { Line } from '../../cli/tui/line.ts';
import { anyText, fc, holds, prose } from '../support/properties.js';

const width = fc.integer({ min: 38, max: 200 });

test('a cell takes exactly its width', () => {
  holds(prose(40), width, (text, cells) => expect(stringWidth(fitted(text, cells))).toBe(cells));
});

test('a cell holds no control character', () => {
  holds(anyText, width, (text, cells) => expect(fitted(text, cells)).not.toMatch(/\p{Cc}/u));
});

test("a table's lines all take the width", () => {
  holds(fc.array(fc.tuple(prose(9), prose(9), prose(30)), { minLength: 1 }), width, (rows, cells) => {
    const widths = columnWidths(rows, cells);
    expect(new Set(rows.map((row) => stringWidth(tableLine(row, widths))))).toEqual(new Set([cells]));
  });
});

describe('wrapping a quotation', () => {
  let cases;

  beforeAll(() => {
    cases = fc
      .sample(fc.tuple(prose(80), width))
      .map(([text, cells]) => ({ text, cells, lines: wrapped(text.replace(/^/gm, '  | '), cells) }));
  });

  test('overruns no line', () => {
    for (const { lines, cells } of cases) expect(lines.filter((line) => stringWidth(line) > cells)).toEqual([]);
  });

  test('keeps each line behind the bar', () => {
    for (const { lines } of cases) expect(lines.filter((line) => !line.startsWith('  |'))).toEqual([]);
  });

  test('loses nothing', () => {
    for (const { lines, text } of cases) expect(lines.join('').replace(/[\s|]/g, '')).toBe(text.replace(/\s/g, ''));
  });
});

test('the prompt edits whole characters', () => {
  let typed;
  const line = new Line('Ask', (text) => (typed = text));
  for (const key of [...'a👩‍💻 b', '<left>', '<left>', '<backspace>', '<', '<up>', '<end>', 'c', '<enter>'])
    line.press(key);
  expect(typed).toBe('a< bc');
});
