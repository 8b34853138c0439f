import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { IndexingWatch } from '#engine/memx/adapters/indexing-watch';
import { readCases } from '#engine/memx/datasets/cases';
import { classify } from '#engine/memx/diagnosis';
import { Provenance } from '#engine/memx/evidence';
import { findingsOf } from '#engine/memx/findings';
import { gradeWithoutModel } from '#engine/memx/grading';
import { HEADLINES } from '#engine/memx/recall';
import { sampleOf, withQuestions } from '#engine/memx/selection';
import { diffOf } from '#engine/memx/state-diff';
import { answerF1, tokenF1 } from '#engine/memx/words';
import { conversation, haystack } from '../support/memx.js';
import { scratchFolder } from '../support/processes.js';
import { anyText, fc, holds, prose } from '../support/properties.js';

const folder = scratchFolder();
let files = 0;
function fileOf(content) {
  const path = join(folder, `${files++}.json`);
  writeFileSync(path, Array.isArray(content) ? JSON.stringify(content) : content);
  return path;
}
async function all(items) {
  const collected = [];
  for await (const item of items) collected.push(item);
  return collected;
}
const load = (content, format, onMalformed) => all(readCases({ path: fileOf(content), format }, onMalformed));
const [talk] = await load([conversation()]);
const [update, unanswerable] = await load([haystack(), haystack('q1_abs')]);

describe('loaders', () => {
  test("LoCoMo's sessions come in order of number, with dates, names and captions, and without annotations", () => {
    expect(talk.sessions.map(({ session_id, metadata }) => [session_id, metadata.date])).toEqual([
      ['talk-1_session_2', '2024-05-08T13:56:00.000Z'],
      ['talk-1_session_10', '2024-06-02T00:05:00.000Z'],
    ]);
    expect(talk.sessions[1].turns[1]).toMatchObject({
      content: 'Look what I baked! [image: a rhubarb pie on a plate]',
      metadata: { speaker_name: 'Ines' },
    });
    expect(JSON.stringify(talk)).not.toContain('leak');
  });

  test("LoCoMo's labels are mended, and the trap is not the gold answer", () => {
    expect(talk.questions.map((q) => [q.question_id, q.category, q.gold_answer, q.evidence_turn_ids])).toEqual([
      ['talk-1_q0000', 'single_hop', 'Biscuit', ['D2:1']],
      ['talk-1_q0001', 'temporal', '3', ['D2:2']],
      ['talk-1_q0002', 'multi_hop', 'kayak; music', ['D10:1', 'D2:2']],
      ['talk-1_q0003', 'adversarial', 'Not mentioned in the conversation', ['D2:1']],
    ]);
  });

  test("LongMemEval's labels do not reach an adapter, and its sessions come once each, in order of time", async () => {
    expect(JSON.stringify([update.sessions, unanswerable.sessions])).not.toMatch(/answer|_abs|filler/);
    expect(update.sessions.map(({ turns }) => turns.length)).toEqual([2, 2, 2]);
    const [question] = update.questions;
    expect(question).toMatchObject({ category: 'contradiction', asked_at: '2024-05-20T02:21:00.000Z' });
    expect(question.evidence_session_ids).toEqual([update.sessions[0].session_id, update.sessions[2].session_id]);
    expect(unanswerable.questions[0].category).toBe('adversarial');
    const [smaller] = await load([
      { ...haystack(), haystack_session_ids: ['answer_a'], haystack_sessions: [[{ role: 'user', content: 'x' }]] },
    ]);
    expect(new Set([update, unanswerable, smaller].map(({ entity_id }) => entity_id)).size).toBe(3);
  });

  test('a BOM, CRLF and gzip change nothing', async () => {
    const saved = Buffer.from(`\ufeff${JSON.stringify([conversation()], null, 2)}\n`.replaceAll('\n', '\r\n'));
    expect(await load(saved)).toEqual([talk]);
    expect(await load(gzipSync(saved))).toEqual([talk]);
  });

  test('a category in quotes, and a role or type in capitals, change nothing', async () => {
    expect(await load(JSON.stringify([conversation()]).replace(/"category":(\d)/g, '"category":"$1"'))).toEqual([talk]);
    const shouted = JSON.stringify([haystack()]).replace(/"(user|knowledge-update)"/g, (word) => word.toUpperCase());
    expect(await load(shouted)).toEqual([update]);
  });

  test('what is malformed is named and passed over', async () => {
    const malformed = [];
    const damaged = { ...conversation(), qa: [{ question: 'Why?', category: 1 }, ...conversation().qa] };
    const cases = await load([null, damaged, conversation(), { conversation: 1 }], undefined, (what) =>
      malformed.push(what),
    );
    expect(cases.map(({ questions }) => questions.length)).toEqual([4]);
    expect(malformed.join('\n')).toMatch(/record 1.*\n.*q0000 \(it has no answer.*\nrecord 3 \(it repeats.*\nrecord 4/);
  });

  test.each([
    ['', 'ends too early'],
    ['[]', 'holds no questions'],
    [[{ ...conversation(), qa: 'none' }], 'starting with record 1 (qa'],
    ['{"a": 1}', 'not an array'],
    ['<html>', 'must be a JSON array'],
    [JSON.stringify([conversation()]).slice(0, -9), 'ends too early'],
    [gzipSync(JSON.stringify([conversation()])).subarray(0, 99), 'unexpected end of file'],
    [[haystack()], 'Give --dataset longmemeval'],
  ])('a bad file (%#) is refused in words', async (content, words) => {
    await expect(load(content, 'locomo')).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(words),
    });
  });

  test('a limit keeps the whole history, and reads no further than it must', async () => {
    const path = fileOf(`[${JSON.stringify(conversation())},${' '.repeat(1e6)}damage`);
    expect(await all(withQuestions(readCases({ path }), 2))).toEqual([
      { ...talk, questions: talk.questions.slice(0, 2) },
    ]);
  });
});

describe('a sample', () => {
  test('has the size asked for, ignores the order of the pool, and holds every smaller one', () => {
    holds(fc.uniqueArray(fc.string()), fc.nat(12), fc.nat(), (ids, size, seed) => {
      const sample = sampleOf(ids, size, seed);
      expect(sample.size).toBe(Math.min(size, ids.length));
      expect([...sampleOf(ids.toReversed(), size + 1, seed)].slice(0, size)).toEqual([...sample]);
    });
  });

  test('favours no question', () => {
    const counts = { a: 0, b: 0, c: 0, d: 0 };
    for (let seed = 0; seed < 2000; seed++) counts[[...sampleOf(Object.keys(counts), 1, seed)][0]]++;
    expect(Math.min(...Object.values(counts))).toBeGreaterThan(440);
  });
});

describe('scores', () => {
  test('token F1 is symmetric, lies from 0 to 1, and is 1 for equal texts', () => {
    holds(anyText, prose(20), (one, other) => {
      expect(tokenF1(one, other)).toBe(tokenF1(other, one));
      expect(tokenF1(`${one} ${other}`, other)).toBeGreaterThan(0);
      expect(tokenF1(`${one} ${other}`, other)).toBeLessThanOrEqual(1);
      expect(tokenF1(other, other)).toBe(1);
    });
  });

  test.each([
    ['single_hop', 'The Paintings!', 'a painting', 1],
    ['single_hop', 'red red car', 'red bicycle', 0.4],
    ['multi_hop', 'pottery', 'camping, pottery', 0.5],
    ['open_domain', 'likely no', 'Likely no; she dislikes crowds', 1],
  ])('%s: "%s" against "%s" has F1 %d', (category, candidate, gold_answer, f1) => {
    expect(answerF1(candidate, { category, gold_answer })).toBeCloseTo(f1);
  });

  test('an unanswerable question passes by declining, not by falling into the trap', () => {
    const verdictOn = (text, isWritten) => gradeWithoutModel(talk.questions[3], { text, isWritten }, null).verdict;
    expect([verdictOn("I don't know.", true), verdictOn('a greyhound', true), verdictOn('a greyhound', false)]).toEqual(
      ['PASS', 'FAIL', 'UNSCORED'],
    );
  });

  test("LongMemEval's headline counts distinct sessions, and is absent where it would mean nothing", () => {
    const [question] = update.questions;
    const [first, last] = question.evidence_session_ids;
    const scoreOf = (sessions, asked = question, history = update) => {
      const ranked = sessions.map((session_id) => ({ content: '', metadata: { session_id } }));
      return HEADLINES.longmemeval.score(ranked, asked, history, new Provenance(history));
    };
    expect(scoreOf([first, 'a', 'a', 'a', 'b', 'c', last])).toBe(1);
    expect(scoreOf([first, 'a', 'b', 'c', 'd', last])).toBe(0);
    expect(scoreOf([])).toBe(0);
    expect(scoreOf([undefined])).toBeNull();
    expect(scoreOf([first, last], { ...question, category: 'adversarial' })).toBeNull();
    expect(scoreOf([first, last], question, { ...update, sessions: update.sessions.toSpliced(1, 1) })).toBeNull();
  });
});

test('a diff holds both snapshots, with what is gone last', () => {
  const fact = fc.record({
    fact_id: fc.constantFrom(...'abcdef'),
    content: fc.constantFrom('x', 'y'),
    status: fc.constantFrom('active', 'deprecated'),
  });
  const snapshot = fc.uniqueArray(fact, { selector: ({ fact_id }) => fact_id });
  holds(snapshot, snapshot, (earlier, later) => {
    const diff = diffOf(earlier, later);
    expect(diff.slice(0, later.length).map(({ after }) => after)).toEqual(later);
    expect(new Set(diff.flatMap(({ before }) => before ?? []))).toEqual(new Set(earlier));
    for (const { change_type, before, after } of diff) {
      expect(change_type === 'unchanged').toBe(before?.content === after?.content && before?.status === after?.status);
      expect([change_type === 'added', change_type === 'removed']).toEqual([!before, !after]);
    }
  });
});

describe('diagnosis', () => {
  const [older, newer] = new Provenance(update).evidenceOf(update.questions[0]);
  const factOf = (fact_id, { turn_id, content }, more) => ({
    fact_id,
    content,
    source_turn_id: turn_id,
    status: 'active',
    ...more,
  });
  const [old, current] = [factOf('old', older), factOf('new', newer)];
  async function stageOf(stored, retrieved, changes = {}, model = undefined) {
    const failure = {
      question: { ...update.questions[0], ...changes },
      stored,
      retrieved,
      provenance: new Provenance(update),
    };
    return classify(await findingsOf(failure, model), stored).stage;
  }

  test.each([
    ['an update that was never stored', [old], [old], {}, 1],
    ['an outdated fact that is preferred', [old, current], [old], {}, 2],
    ['a superseded fact that stays active', [old, { ...current, supersedes: 'old' }], [old], {}, 3],
    [
      'a miss after a proper update',
      [
        { ...old, status: 'deprecated' },
        { ...current, supersedes: 'old' },
      ],
      [],
      {},
      4,
    ],
    ['two facts that add to each other, one missed', [old, current], [old], { category: 'multi_hop' }, 4],
    ['an update of which nothing was found', [old, current], [], {}, 4],
    ['a wrong answer from the right facts', [old, current], [current, old], {}, 0],
    ['an unlabelled answer that was said and not stored', [old], [], { evidence_turn_ids: [] }, 1],
    [
      'an unlabelled answer that nobody said outright',
      [old],
      [],
      { evidence_turn_ids: [], gold_answer: 'Portugal' },
      null,
    ],
  ])('%s', async (_, stored, retrieved, changes, stage) => {
    expect(await stageOf(stored, retrieved, changes)).toBe(stage);
  });

  test('a model sees the gold answer and all the facts in one call, and invented ids count for nothing', async () => {
    const stored = [old, current].map((fact) => ({ ...fact, source_turn_id: undefined }));
    const calls = [];
    const replying = (reply) => ({
      ask: async (_, content) => (calls.push(JSON.parse(content)), { text: JSON.stringify(reply) }),
    });
    expect(await stageOf(stored, [stored[0]], {}, replying({ needed: [['new']] }))).toBe(4);
    expect(calls).toMatchObject([{ gold_answer: 'Porto', facts: [{ id: 'old' }, { id: 'new' }] }]);
    const conflicts = [{ outdated: 'old', current: 'new' }];
    expect(await stageOf(stored, [stored[0]], {}, replying({ needed: [['new']], conflicts }))).toBe(2);
    expect(await stageOf(stored, [stored[0]], {}, replying({ needed: [['invented']] }))).toBe(1);
  });
});

describe('waiting for our own indexing', () => {
  /** A server with one queue, which embeds a memory whenever it is asked, until `budget` is spent. */
  function watchOf(queue, budget = Infinity) {
    const client = {
      listProjects: async () => ({ projects: Object.keys(queue).map((slug) => ({ slug })) }),
      async projectStatus({ project }) {
        const first = Object.keys(queue).find((slug) => queue[slug] > 0);
        if (first && budget-- > 0) queue[first]--;
        return { indexing: { pending: queue[project], model: { state: 'ready' } } };
      },
    };
    const watch = new IndexingWatch(client, { pollMs: 1, lookMs: 3 });
    return (project, seconds = Infinity) => watch.untilIndexed(project, seconds, () => {});
  }

  test("goes on while the run's other cases, or somebody's import, are ahead in the queue", async () => {
    const queue = { imported: 80, first: 80, second: 10 };
    const wait = watchOf(queue);
    await Promise.all([wait('first'), wait('second')]);
    expect(queue).toEqual({ imported: 0, first: 0, second: 0 });
  });

  test('ends once nothing moves', () =>
    expect(watchOf({ imported: 9, own: 7 }, 5)('own')).rejects.toThrow('makes no progress (7 to embed)'));

  test.each([0, Infinity])('keeps to a timeout that was given, with a budget of %d', (budget) =>
    expect(watchOf({ own: 1e9 }, budget)('own', 0.05)).rejects.toThrow('not ready after 0.05 s'),
  );
});
