import { z } from 'zod';
import { parseStored } from '#platform/database/stored-json';

const Note = z.object({ text: z.string().max(5), tags: z.array(z.string()).default([]) });

test('a field that an earlier release did not store gets its default', () => {
  expect(parseStored(Note, { text: 'short' }, 'Note')).toEqual({ text: 'short', tags: [] });
});

test.each([
  ['an object', Note],
  ['a branch of a union', z.union([z.number(), Note])],
])('a value that breaks only a limit on input is read whole in %s', (_, schema) => {
  const stored = { text: 'longer than a caller may send', tags: [] };
  expect(parseStored(schema, stored, 'Note')).toEqual(stored);
});

describe('a value of the wrong shape', () => {
  const read = () => parseStored(Note, { text: 'much too long', tags: 'a secret' }, 'Note');

  test('is refused by the name of its field', () => {
    expect(read).toThrow(/^The stored Note\.tags does not fit its schema/);
  });

  test('is not quoted', () => {
    expect(read).not.toThrow(/secret/);
  });
});
