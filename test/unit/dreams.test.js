import { readReply } from '../../services/memory/dreams/reply.ts';
import { chooseSteps, mergeOf, retiredBy } from '../../services/memory/dreams/steps.ts';
import { isDrawnFrom } from '../../services/memory/dreams/synthesis.ts';
import { anyText, fc, holds } from '../support/properties.js';

const keys = Array.from({ length: 12 }, (_, index) => `m${index + 1}`);
const texts = new Map(keys.map((key) => [key, `Text of ${key}`]));
const reply = (changes, others) =>
  JSON.stringify({
    exact_duplicates: [],
    synthesized_replacements: [{ survivor: 'm1', superseded: ['m2'], text: 'ECHO', reason: 'ECHO', ...changes }],
    ...others,
  });

describe("a model's reply", () => {
  test.each([
    ['an unknown member', reply({ ECHO: 1 }), 'form'],
    ['an unknown list', reply({}, { deletions: [] }), 'form'],
    ['a missing member', reply({}, { exact_duplicates: undefined }), 'form'],
    ['trailing text', `${reply()} ECHO`, 'form'],
    ['a bare deletion', reply({ text: ' ' }), 'form'],
    ['a bare rewrite', reply({ superseded: [] }), 'form'],
    ['a long reason', reply({ reason: 'é'.repeat(257) }), 'form'],
    ['a repeated member', reply().replace('"text"', '"t\\u0065xt" : "ECHO", "text"'), 'repeats'],
    ['an unknown key', reply({ survivor: 'ECHO' }), 'not given'],
    [
      'a key used twice',
      reply({}, { exact_duplicates: [{ survivor: 'm3', superseded: ['m2'], reason: 'x' }] }),
      'twice',
    ],
    ['eleven retired', reply({ superseded: keys.slice(1) }), 'more than 10'],
    ["the survivor's own text", reply({ text: 'Text of m1 ' }), 'the same'],
    ...['\u202e', '\u001b[2J', '\0', '\u200b', '\u{e0041}', '\ud83d'].map((hidden) => [
      JSON.stringify(hidden).replace(/[^ -~]/gu, encodeURIComponent),
      reply({ text: `a${hidden}b` }),
      'hidden',
    ]),
    ['a secret', reply({ text: 'export DEMO_API_KEY=q8Zr1xVb7LmT0pWc4NsY' }), 'secret'],
    ['over 64 KB', reply() + ' '.repeat(65_536), 'too long'],
  ])('with %s is refused without being quoted', (_, written, why) => {
    const { refusal } = readReply(written, texts);
    expect(refusal).toContain(why);
    expect(refusal).not.toContain('ECHO');
  });

  test('may retire ten memories', () => {
    const written = reply({ superseded: keys.slice(2) });
    expect(readReply(written, texts)).toEqual(JSON.parse(written));
  });

  test('may hold what looks like JSON in its texts', () => {
    const written = reply({ superseded: keys.slice(2), text: 'Set {"a": "b\\"}:\n\t"c": 👩‍💻' });
    expect(readReply(`\`\`\`json\n${written}\n\`\`\``, texts)).toEqual(JSON.parse(written));
  });

  test('is refused without an exception, whatever text it is', () => {
    holds(anyText, (text) => expect(readReply(text, texts).refusal).toBeDefined());
  });

  test('has no repeated member, whatever its texts hold', () => {
    holds(anyText, (text) =>
      expect(readReply(reply({ text, reason: text }), texts).refusal ?? '').not.toContain('repeats'),
    );
  });
});

test.each([
  ['Queue A retries 3 times, and its log is kept', true],
  ['Queue A retries 5 times, and its log is kept', false],
  ['Queue A retries 3 times', false],
])('the replacement "%s" is drawn from its sources: %s', (text, isDrawn) => {
  expect(isDrawnFrom(text, ['Queue A retries 3 times', 'Logs are kept'])).toBe(isDrawn);
});

describe('any plan', () => {
  const group = fc.uniqueArray(fc.nat(40), { minLength: 2, maxLength: 11 });
  const always = (check) =>
    holds(fc.array(group, { minLength: 1, maxLength: 30 }), (groups) => {
      const candidates = groups
        .map((ids) => ids.map((id) => ({ id })))
        .map((memories) => ({ action: mergeOf(memories), memories }));
      check(chooseSteps(candidates).steps, candidates);
    });

  test('begins with the first candidate', () =>
    always((steps, candidates) => expect(steps[0].action).toEqual(candidates[0].action)));

  test('retires at most ten memories', () => always((steps) => expect(retiredBy(steps)).toBeLessThanOrEqual(10)));

  test('names no memory twice', () =>
    always((steps) => {
      const ids = steps.flatMap(({ memories }) => memories.map(({ id }) => id));
      expect(new Set(ids).size).toBe(ids.length);
    }));
});
