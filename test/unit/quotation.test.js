import { quotedAnswer } from '../../services/memory/recall/answer.ts';
import { quotationOf } from '../../services/memory/recall/quotation.ts';
import { passagesOf } from '../../services/memory/text/passages.ts';
import { fc, holds, prose } from '../support/properties.js';

test.each([
  ['the rest of a wrapped sentence', 'Limit it by setting\nthe size.', 'Limit it by setting'],
  ['a fenced block', 'Make a key.\n\n```sh\nmake key\n\nmake check\n```', 'Make a key.'],
  ['the start of a fenced block', '```sh\nmake key\n\nmake check\n```', 'make check'],
  ['the list that it announces', 'It needs these:\n\n- git\n- Node', 'It needs these:'],
  ['nothing for an underline of tildes', 'Make one.', 'Make one.', 'Keys\n~~~~'],
  ['a directive with its code', 'Make a key.\n\n.. code-block:: text\n\n    $ make key', 'Make a key.\n\n..'],
])('a quotation takes in %s, and no other paragraph', (_, whole, passage, before = 'Before.') => {
  for (const newline of ['\n', '\r\n']) {
    const saved = (text) => text.replaceAll('\n', newline);
    expect(quotationOf(saved(`${before}\n\n${whole}\n\nAfter.`), saved(passage))).toBe(saved(whole));
  }
});

test.each(['## Keys\n\nMake one.', 'Keys\n----\n\nMake one.'])('a quotation of %j leaves out the heading', (text) =>
  expect(quotationOf(text)).toBe('Make one.'),
);

test('a citation stays off a line of code', () => {
  const result = {
    id: 'm_1',
    score: 1,
    text: 'Run:\n```\nmake\n```',
    outdatedBy: [],
    contradicts: [],
  };
  expect(quotedAnswer([result]).text).toBe(`${result.text}\n[m_1]`);
});

test('a quotation is a short part of the text that holds its passage', () =>
  holds(
    fc.array(fc.tuple(prose(60), fc.constantFrom('\n', '.\n\n', ':\n\n', '\n\n    ', '\n```\n', '\r\n')), {
      minLength: 1,
    }),
    (parts) => {
      const text = parts.flat().join('');
      for (const passage of passagesOf(text)) {
        const quotation = quotationOf(text, passage);
        expect(text).toContain(quotation);
        expect(quotation).toContain(passage);
        expect(quotation.length).toBeLessThanOrEqual(1000);
      }
    },
  ));
