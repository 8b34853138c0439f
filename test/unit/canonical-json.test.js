import { sha256 } from '#contracts/sha256';
import { canonicalJson } from '#platform/canonical-json';
import { fc, holds } from '../support/properties.js';

/** The digests in users' stores were made with this function. */
const releasedCanonicalJson = (value) =>
  JSON.stringify(value, (_, item) =>
    typeof item === 'object' && item !== null && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );

const text = fc.string({ unit: fc.oneof(fc.string({ unit: 'binary', maxLength: 1 }), fc.constantFrom('\ud800', '"')) });
const key = fc.oneof(
  text,
  fc.integer({ min: -20, max: 120 }).map(String),
  fc.constantFrom('4294967294', '4294967295', '10000000000', '007', '1.5', '1e3', '__proto__', 'toJSON', 'B', 'a'),
);
const { anyValue } = fc.letrec((tie) => ({
  anyValue: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.double(), fc.date(), fc.constantFrom(true, false, null, undefined)),
    fc.array(tie('anyValue')),
    fc.array(fc.tuple(key, tie('anyValue'))).map(Object.fromEntries),
  ),
}));

test('every value has the text that the release gave it', () => {
  holds(anyValue, (value) => void expect(canonicalJson(value)).toBe(releasedCanonicalJson(value)));
});

test('keys that are array indices come first, in numeric order', () => {
  expect(canonicalJson({ b: 0, 10: 0, '-1': 0, 9: 0, 4294967295: 0, 4294967294: 0, A: 0 })).toBe(
    '{"9":0,"10":0,"4294967294":0,"-1":0,"4294967295":0,"A":0,"b":0}',
  );
});

test("a proposal's stored fingerprint does not change", () => {
  const changes = { text: 'Deploy on Tuesdays.', tags: ['décision'], staleReason: null, summary: undefined };
  const action = { type: 'update', memoryId: 'm_0123456789', changes };
  expect(sha256(canonicalJson([action, ['Deploy on "Fridays".\n']]))).toBe(
    '001599d796ed9526fb2538f02267da52759c6a642e7928cd05e7c2b531c5d874',
  );
});

test("a session note's stored digest does not change", () => {
  const turn = {
    id: 'a1',
    startedAt: '2024-02-29T10:00:00.000Z',
    endedAt: null,
    prompt: 'Fix 缓存 😀',
    edited: ['a.ts'],
  };
  expect(sha256(canonicalJson([{ ...turn, usedTools: true, recovered: false }]))).toBe(
    '3a3b179ed7c74779ca471909acc6b92c765b03d1878c58c0db7bbd52cbf203d2',
  );
});
