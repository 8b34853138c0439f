import { bestOf, bm25 } from '../../services/memory/index/bm25.ts';
import { PackedVectors } from '../../services/memory/index/packed-vectors.ts';
import { SignSieve } from '../../services/memory/index/sign-sieve.ts';
import { fc, holds } from '../support/properties.js';

const DIMENSIONS = 44;
const unitVector = fc
  .array(fc.integer({ min: -99, max: 99 }), { minLength: DIMENSIONS, maxLength: DIMENSIONS })
  .filter((values) => values.some(Boolean))
  .map((values) => Float32Array.from(values, (value) => value / Math.hypot(...values)));
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

/** Two passages a doc. */
function packed(vectors) {
  const table = new PackedVectors();
  vectors.forEach((vector, row) => table.add(row >> 1, row % 2, vector));
  return table;
}

describe('packed vectors', () => {
  const vectors = fc.array(unitVector, { minLength: 1, maxLength: 60, size: 'max' });

  test('give the cosines of the vectors that went in', () => {
    holds(vectors, unitVector, (all, query) => {
      const table = packed(all);
      const hits = table.nearest(query, 30);
      expect(hits).toHaveLength(all.length);
      for (const { doc, chunk, cosine } of hits) expect(cosine).toBeCloseTo(dot(all[doc * 2 + chunk], query), 2);
      expect(table.cosinesToOpenings(query, [0, 99])).toEqual([[0, expect.closeTo(dot(all[0], query), 2)]]);
      expect(dot(table.openingOf(0), all[0])).toBeCloseTo(1, 2);
    });
  });

  test('shortlist the live passages whose signs agree best with the query', () => {
    holds(vectors, unitVector, fc.uniqueArray(fc.nat(30)), (all, query, retired) => {
      const table = packed(all);
      for (const doc of retired) table.retire(doc);
      const agreement = (vector) =>
        dot(
          query,
          vector.map((value) => value > 0),
        );
      const live = all.filter((_, row) => !retired.includes(row >> 1));
      const hits = table.nearest(query, 3);
      expect(hits.filter(({ doc }) => retired.includes(doc))).toEqual([]);
      expect(hits).toHaveLength(all.length > 6 ? Math.min(3, live.length) : live.length);
      const least = live.map(agreement).sort((a, b) => b - a)[hits.length - 1];
      for (const { doc, chunk } of hits) expect(agreement(all[doc * 2 + chunk])).toBeGreaterThan(least - 0.01);
    });
  });
});

test('the sieve passes exactly the rows that agree most often, and at least as many as are wanted', () => {
  holds(
    fc.array(unitVector, { minLength: 1, maxLength: 100, size: 'max' }),
    unitVector,
    fc.integer({ min: 1, max: 20 }),
    (all, query, count) => {
      const sieve = new SignSieve();
      for (const vector of all) sieve.add(vector);
      const whole = Int16Array.from(query, (value) => value * 8192);
      const agreements = all.map((vector) => vector.filter((value, index) => value > 0 === whole[index] > 0).length);
      const least = agreements.toSorted((a, b) => b - a)[count - 1] || 1;
      expect(sieve.likeliest(whole, count)).toEqual([...agreements.keys()].filter((row) => agreements[row] >= least));
    },
  );
});

test('BM25 favours the rarer term, the repeated one and the shorter text', () => {
  const common = { keys: [1, 2, 3], frequencies: [1, 2, 1], lengths: [10, 10, 30] };
  const rare = { keys: [4], frequencies: [1], lengths: [10] };
  const scores = bm25([common, rare], { size: 100, totalLength: 1000 });
  expect(scores.get(4)).toBeCloseTo(Math.log(1 + 99.5 / 1.5));
  expect(bestOf(scores, 9).map(([key]) => key)).toEqual([2, 4, 1, 3]);
});

test('the best of some scores are the start of their full order', () => {
  holds(fc.array(fc.nat(5), { maxLength: 40 }), fc.integer({ min: 1, max: 20 }), (scores, count) => {
    const sorted = [...scores.entries()].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
    expect(bestOf(new Map(scores.entries()), count)).toEqual(sorted.slice(0, count));
  });
});
