import { citedWithin } from '../../services/memory/recall/model-writing.ts';
import { pack } from '../../services/memory/recall/pack.ts';
import { judge } from '../../services/memory/search/abstain.ts';
import { fuse, ranked } from '../../services/memory/search/fuse.ts';
import { laterFirst, notesBeforeCommits } from '../../services/memory/search/truth.ts';
import { anyText, fc, holds, prose } from '../support/properties.js';

const resultsOf = (items) =>
  items.map((item, index) => ({
    id: `m_${index}_id`,
    score: 1 - index / 100,
    tags: [],
    sources: [],
    speaker: null,
    staleReason: null,
    outdatedBy: [],
    contradicts: [],
    ...item,
  }));
const share = fc.integer({ min: 20, max: 100 }).map((percent) => percent / 100);

describe('a pack', () => {
  describe('of any results', () => {
    const item = fc.record({
      text: fc.oneof(prose(80), anyText),
      tags: fc.array(anyText, { maxLength: 2 }),
      staleReason: fc.option(prose(3)),
    });
    let packs;

    beforeAll(() => {
      packs = fc
        .sample(fc.tuple(fc.array(item, { maxLength: 12 }), fc.nat(1500)))
        .map(([items, budget]) => ({ ...pack(resultsOf(items), budget), budget }));
    });

    test('keeps to its budget', () => {
      for (const { text, budget } of packs) expect(text.length).toBeLessThanOrEqual(budget);
    });

    test('splits no character', () => {
      for (const { text } of packs) expect(text).toBe(text.toWellFormed());
    });

    test('has an entry for exactly the memories that it cites', () => {
      for (const { text, memoryIds } of packs)
        expect(Array.from(text.matchAll(/^- \((.*?)\)/gm), ([, id]) => id)).toEqual(memoryIds);
    });
  });

  test('prefers a different memory to a near-repeat or one that does not fit', () => {
    const texts = [
      'Cache entries expire after one hour in staging',
      'long '.repeat(90),
      'Cache entries expire after one hour in production',
      'Redis holds sessions',
    ];
    expect(pack(resultsOf(texts.map((text) => ({ text }))), 110).memoryIds).toEqual(['m_0_id', 'm_3_id']);
  });

  test('keeps the caution of a best memory that it shortens', () => {
    expect(pack(resultsOf([{ text: 'word '.repeat(90), staleReason: 'moved' }]), 70).text).toMatch(
      /^- \(m_0_id\) \{stale: moved\} word .*…$/,
    );
  });

  describe('that a model wrote', () => {
    const always = (check) =>
      holds(prose(200), fc.nat(600), (written, budget) => {
        const outcome = citedWithin(written, ['m_first1', 'm_second2'], budget);
        if (outcome.failure) expect(budget).toBeLessThan(50);
        else check(outcome, budget);
      });

    test('keeps to its budget', () => always(({ text }, budget) => expect(text.length).toBeLessThanOrEqual(budget)));

    test('cites its memories', () =>
      always(({ text, memoryIds }) => {
        expect(memoryIds).not.toHaveLength(0);
        for (const id of memoryIds) expect(text).toContain(id);
      }));
  });
});

describe('fusion', () => {
  const always = (check) =>
    holds(fc.array(fc.tuple(share, share), { minLength: 1, maxLength: 150, size: 'max' }), (pairs) => {
      const keyword = pairs.map(([score], doc) => ({ doc, score })).sort((a, b) => b.score - a.score);
      const vector = pairs
        .map(([, cosine], doc) => ({ doc, closeness: cosine }))
        .sort((a, b) => b.closeness - a.closeness);
      const { scores } = fuse(keyword, vector, { minCandidateCosine: 0.2, bestCoverage: 0.4 });
      check(scores, pairs);
    });

  test('scales the best score to 1', () => always((scores) => expect(Math.max(...scores.values())).toBe(1)));

  test('never ranks a memory below one that it beats on both scores', () =>
    always((scores, pairs) => {
      const isMisplaced = (a, i) =>
        pairs.some((b, j) => a[0] >= b[0] && a[1] >= b[1] && !(scores.get(i) >= scores.get(j)));
      expect(pairs.filter(isMisplaced)).toEqual([]);
    }));
});

test('a chain of later notes that match as well ends with the newest first', () => {
  const nearBest = fc.integer({ min: 75, max: 100 }).map((percent) => percent / 100);
  holds(fc.array(nearBest, { minLength: 2, maxLength: 6 }), (scores) => {
    const newestFirst = [...scores.keys()].reverse();
    const later = new Map(newestFirst.map((doc) => [doc, newestFirst.filter((other) => other > doc)]));
    expect(
      ranked(laterFirst(new Map(scores.entries()), later, () => ({ signals: new Set(['node']), cosine: 0.6 }))),
    ).toEqual(newestFirst);
  });
});

test.each([
  ['lacks a word of the query', ['node', '20'], 0.6, [0, 1]],
  ['is much further in meaning', ['ci', 'node', '20'], 0.3, [0, 1]],
  ['holds the same words', ['ci', 'node', '20'], 0.55, [1, 0]],
  ['has no vector yet', ['ci', 'node', '20'], null, [1, 0]],
])('a later note that %s goes first only if it matches as well', (_, terms, cosine, order) => {
  const matches = [
    { signals: new Set(['ci', 'node', '20']), cosine: 0.6 },
    { signals: new Set(terms), cosine },
  ];
  expect(ranked(laterFirst(new Map([1, 0.6].entries()), new Map([[0, [1]]]), (doc) => matches[doc]))).toEqual(order);
});

test('the note whose number the query names stays ahead of the rest of its series', () => {
  const matchOf = (doc) => ({ signals: new Set(doc === 0 ? ['queue', '7'] : ['queue']), cosine: 0.9 });
  expect(ranked(laterFirst(new Map([1, 0.8, 0.7].entries()), new Map([[0, [2, 1]]]), matchOf))).toEqual([0, 1, 2]);
});

test('an update goes ahead, though the query names the value that it changed', () => {
  const matchOf = (doc) => ({ signals: new Set(doc === 0 ? ['node', '20'] : ['node']), cosine: 0.9 });
  expect(ranked(laterFirst(new Map([1, 0.6].entries()), new Map([[0, [1]]]), matchOf, () => true))).toEqual([1, 0]);
});

test('notes that answer go ahead of every commit, in their own order', () => {
  holds(fc.uniqueArray(share, { minLength: 4, maxLength: 8 }), (scores) => {
    const given = new Map(scores.entries());
    const [notes, commits] = [0, 1].map((kind) => ranked(given).filter((doc) => doc % 2 === kind));
    expect(ranked(notesBeforeCommits(given, notes, commits))).toEqual([...notes, ...commits]);
  });
});

test.each([
  [false, { cosine: 0.4, coverage: 0 }, true],
  [true, { cosine: 0.2, coverage: 0.5 }, true],
  [false, { cosine: null, coverage: 0.5 }, false],
  [false, { cosine: 0.1, coverage: 0.5, tagged: true }, true],
  [false, { cosine: null, coverage: 1 }, true],
  [true, { cosine: null, coverage: 0.3 }, false],
])('evidence is insufficient (%s) for %j, with complete vectors %s', (insufficient, evidence, vectorsComplete) => {
  expect(judge([evidence], { minCosine: 0.35, vectorsComplete }).insufficient).toBe(insufficient);
});
