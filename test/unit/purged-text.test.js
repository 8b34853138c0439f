import { digestOf, PurgedText } from '#platform/purges/purged-text';
import { anyText, fc, holds } from '../support/properties.js';

const purging = (...texts) => new PurgedText([{ id: 'x_1', digests: texts.map((text) => digestOf(text)) }]);

test.each([
  ['quokka', 'Feed the QUOKKAS now', 'Feed the [PURGED]S now'],
  ['test data', 'a  b   Test\n\t data  c test data', 'a  b   [PURGED]  c [PURGED]'],
  ['zoë', `Ask ${'Zoë'.normalize('NFD')}.`, 'Ask [PURGED].'],
  ['οδος', 'ΟΔΟΣΗΜΑΝΣΗ', '[PURGED]ΗΜΑΝΣΗ'],
  ['izmir', 'İİ İzmir!', 'İİ [PURGED]!'],
  ['订单缓存', '😀先清空订单缓存😀', '😀先清空[PURGED]😀'],
  ['abab', 'xabababy', 'x[PURGED]y'],
  ['urge', 'an urge', 'an [PURGED]'],
  [
    'a sentence that is longer than its opening',
    'a sentence that is longer than its end',
    'a sentence that is longer than its end',
  ],
])('erasing %j from %j leaves %j', (purged, text, erased) => {
  expect(purging(purged).eraseText(text)).toBe(erased);
});

const letters = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...'abAB \n'), minLength, maxLength, size: 'max' });
const words = fc.array(
  letters(1, 16).filter((text) => text.trim()),
  { minLength: 1, maxLength: 4 },
);
const fold = (text) => text.toLowerCase().replace(/\s+/g, ' ');

test('a digest finds its text exactly where a plain search does', () => {
  holds(words, letters(0, 60), (purged, text) => {
    const purge = purging(...purged).purgeIn(text);
    if (purged.some((word) => fold(text).includes(fold(word).trim()))) expect(purge).toBe('x_1');
    else expect(purge).toBeUndefined();
  });
});

test('erasing leaves no occurrence', () => {
  holds(words, letters(0, 60), (texts, text) => {
    const purged = purging(...texts);
    const erased = purged.eraseText(text);
    expect(purged.purgeIn(erased)).toBeUndefined();
  });
});

test('erasing again changes nothing', () => {
  holds(words, letters(0, 60), (texts, text) => {
    const purged = purging(...texts);
    const erased = purged.eraseText(text);
    expect(purged.eraseText(erased)).toBe(erased);
  });
});

test('any text around an occurrence stays', () => {
  holds(anyText, anyText, (before, after) => {
    const around = (middle) => `${before}-${middle}-${after}`.normalize('NFC');
    expect(purging('quokka').eraseText(around('Quokka'))).toBe(around('[PURGED]'));
  });
});

test('a short memory is recognised only as a whole text', () => {
  const purged = new PurgedText([{ id: 'x_1', digests: [digestOf('Yes', 12)] }]);
  expect(purged.purgeOfWhole(' yes ')).toBe('x_1');
  expect(purged.purgeOfWhole('yes sir')).toBeUndefined();
  expect(purged.purgeIn('yes sir')).toBeUndefined();
});

test('of a record, only the named fields change', () => {
  const record = { status: 'active', notes: [{ active: 'Active now' }] };
  expect(purging('active').eraseFields(record, ['notes'])).toEqual({
    status: 'active',
    notes: [{ active: '[PURGED] now' }],
  });
});
