import { Batcher } from '#platform/batcher';
import { bestOf } from '../../services/memory/index/best-scores.ts';
import { bm25 } from '../../services/memory/index/bm25.ts';
import { BLOCK_ROWS } from '../../services/memory/index/resident/kernels.ts';
import { PackedVectors } from '../../services/memory/index/resident/packed-vectors.ts';
import { RowSet } from '../../services/memory/index/resident/row-set.ts';
import { fc, holds } from '../support/properties.js';

const DIMENSIONS = 44;
const unitVector = fc
  .array(fc.integer({ min: -99, max: 99 }), { minLength: DIMENSIONS, maxLength: DIMENSIONS })
  .filter((values) => values.some(Boolean))
  .map((values) => Float32Array.from(values, (value) => value / Math.hypot(...values)));
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

function packed(vectors) {
  const table = new PackedVectors(DIMENSIONS);
  for (const vector of vectors) table.add(vector);
  return table;
}

function setOf(rows) {
  const set = new RowSet();
  for (const row of rows) set.add(row);
  return set;
}

const ascending = (rows) => [...rows].sort((a, b) => a - b);
const agreements = (a, b) => a.filter((value, index) => value > 0 === b[index] > 0).length;

describe('packed vectors', () => {
  const vectors = fc.array(unitVector, { minLength: 1, maxLength: 60, size: 'max' });

  test('give the cosines of the vectors that went in', () => {
    holds(vectors, unitVector, (all, query) => {
      const cosines = packed(all).cosines(query, Int32Array.from(all.keys()));
      expect([...cosines]).toEqual(all.map((vector) => expect.closeTo(dot(vector, query), 2)));
    });
  });

  test('give back a vector that went in', () => {
    holds(vectors, (all) => {
      expect(dot(packed(all).vectorAt(all.length - 1), all.at(-1))).toBeCloseTo(1, 2);
    });
  });

  test('shortlist the rows whose signs agree most with the query, later rows first', () => {
    holds(
      vectors,
      unitVector,
      fc.uniqueArray(fc.nat(59)),
      fc.integer({ min: 1, max: 20 }),
      (all, query, absent, count) => {
        const rows = [...all.keys()].filter((row) => !absent.includes(row));
        const best = rows.toSorted((a, b) => agreements(all[b], query) - agreements(all[a], query) || b - a);
        expect(ascending(packed(all).shortlist(query, setOf(rows), count, 1))).toEqual(ascending(best.slice(0, count)));
      },
    );
  });

  test('compare signs where the query is largest', () => {
    const query = Float32Array.from({ length: DIMENSIONS }, (_, index) => (index % 4 === 3 ? 0.3 : 0.01));
    const [inLargest, inMost] = [1, -1].map((sign) => query.map((value) => (value > 0.1 ? sign : -sign)));
    expect([...packed([inLargest, inMost]).shortlist(query, setOf([0, 1]), 1, 1 / 4)]).toEqual([0]);
  });

  test('find a vector in any block, when searches have come between the writes', () => {
    const all = fc.sample(unitVector, 500);
    const [table, rows] = [packed([]), new RowSet()];
    const wanted = [0, BLOCK_ROWS - 1, BLOCK_ROWS, 2 * BLOCK_ROWS + 7];
    for (let row = 0; row <= wanted.at(-1); row++) {
      rows.add(table.add(all[wanted.includes(row) ? wanted.indexOf(row) : 10 + (row % 490)]));
      if (row % 1000 === 0) table.cosines(all[0], table.shortlist(all[0], rows, 500, 1));
    }
    expect(wanted.map((_, index) => table.shortlist(all[index], rows, 1, 1)[0])).toEqual(wanted);
  });
});

describe('a batcher', () => {
  test('answers the calls that come together with one read', async () => {
    const reads = [];
    const batcher = new Batcher(async (keys) => reads.push(keys));
    await Promise.all([batcher.load([1, 2]), batcher.load([2, 3])]);
    expect(reads).toEqual([[1, 2, 3]]);
  });

  test('never answers a call with a read that began before it', async () => {
    let [state, later] = ['old'];
    const batcher = new Batcher(async () => {
      const seen = state;
      state = 'new';
      later ??= batcher.load([]);
      return seen;
    });
    expect(await batcher.load([])).toBe('old');
    expect(await later).toBe('new');
  });

  test('reads again after a read has failed', async () => {
    const batcher = new Batcher(async ([key]) => key ?? Promise.reject(new Error('away')));
    await expect(batcher.load([])).rejects.toThrow('away');
    expect(await batcher.load([1])).toBe(1);
  });
});

describe('BM25', () => {
  const common = { keys: [1, 2, 3], frequencies: [1, 2, 1], lengths: [10, 10, 30] };
  const rare = { keys: [4], frequencies: [1], lengths: [10] };

  test('scores a rare term by the formula', () => {
    const scores = bm25([common, rare], { size: 100, totalLength: 1000 });
    expect(scores.get(4)).toBeCloseTo(Math.log(1 + 99.5 / 1.5));
  });

  test('ranks by rarity, repetition and shortness', () => {
    const scores = bm25([common, rare], { size: 100, totalLength: 1000 });
    expect(bestOf(scores, 9).map(([key]) => key)).toEqual([2, 4, 1, 3]);
  });
});

test('the best of some scores are the start of their full order', () => {
  holds(fc.array(fc.nat(5), { maxLength: 40 }), fc.integer({ min: 1, max: 20 }), (scores, count) => {
    const sorted = [...scores.entries()].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
    expect(bestOf(new Map(scores.entries()), count)).toEqual(sorted.slice(0, count));
  });
});
