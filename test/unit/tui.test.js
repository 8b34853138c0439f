import stringWidth from 'string-width';
import { columnWidths, fitted, tableLine, wrapped } from '../../cli/tui/fit.ts';
import { Line } from '../../cli/tui/line.ts';
import { anyText, fc, holds, prose } from '../support/properties.js';

const width = fc.integer({ min: 38, max: 200 });

test('a cell takes exactly its width, and holds no control character', () => {
  holds(prose(40), width, (text, cells) => expect(stringWidth(fitted(text, cells))).toBe(cells));
  holds(anyText, width, (text, cells) => expect(fitted(text, cells)).not.toMatch(/\p{Cc}/u));
});

test("a table's lines all take the width", () => {
  holds(fc.array(fc.tuple(prose(9), prose(9), prose(30)), { minLength: 1 }), width, (rows, cells) => {
    const widths = columnWidths(rows, cells);
    expect(new Set(rows.map((row) => stringWidth(tableLine(row, widths))))).toEqual(new Set([cells]));
  });
});

test('wrapping loses nothing, overruns no line, and keeps a quotation behind its bar', () => {
  holds(prose(80), width, (text, cells) => {
    const lines = wrapped(text.replace(/^/gm, '  | '), cells);
    expect(lines.filter((line) => stringWidth(line) > cells || !line.startsWith('  |'))).toEqual([]);
    expect(lines.join('').replace(/[\s|]/g, '')).toBe(text.replace(/\s/g, ''));
  });
});

test('the prompt edits whole characters', () => {
  let typed;
  const line = new Line('Ask', (text) => (typed = text));
  for (const key of [...'a👩‍💻 b', '<left>', '<left>', '<backspace>', '<', '<up>', '<end>', 'c', '<enter>'])
    line.press(key);
  expect(typed).toBe('a< bc');
});
