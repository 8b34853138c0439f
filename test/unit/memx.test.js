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
  test("LoCoMo's sessions come in order of number, with their dates", () => {
    expect(talk.sessions.map(({ session_id, metadata }) => [session_id, metadata.date])).toEqual([
      ['talk-1_session_2', '2024-05-08T13:56:00.000Z'],
      ['talk-1_session_10', '2024-06-02T00:05:00.000Z'],
    ]);
  });

  test("LoCoMo's turns keep their speakers and captions", () => {
    expect(talk.sessions[1].turns[1]).toMatchObject({
      content: 'Look what I baked! [image: a rhubarb pie on a plate]',
      metadata: { speaker_name: 'Ines' },
    });
  });

  test("LoCoMo's annotations are left out", () => {
    expect(JSON.stringify(talk)).not.toContain('leak');
  });

  test("LoCoMo's questions get corrected categories, answers and evidence", () => {
    expect(talk.questions.map((q) => [q.question_id, q.category, q.gold_answer, q.evidence_turn_ids])).toEqual([
      ['talk-1_q0000', 'single_hop', 'Biscuit', ['D2:1']],
      ['talk-1_q0001', 'temporal', '3', ['D2:2']],
      ['talk-1_q0002', 'multi_hop', 'kayak; music', ['D10:1', 'D2:2']],
      ['talk-1_q0003', 'adversarial', 'Not mentioned in the conversation', ['D2:1']],
    ]);
  });

  test("LongMemEval's labels do not reach an adapter", () => {
    expect(JSON.stringify([update.sessions, unanswerable.sessions])).not.toMatch(/answer|_abs|filler/);
  });

  test("LongMemEval's sessions come once each", () => {
    expect(update.sessions.map(({ turns }) => turns.length)).toEqual([2, 2, 2]);
  });

  test("LongMemEval's question keeps its category and date", () => {
    const [question] = update.questions;
    expect(question).toMatchObject({ category: 'contradiction', asked_at: '2024-05-20T02:21:00.000Z' });
  });

  test("LongMemEval's evidence points at its sessions, in order of time", () => {
    const [question] = update.questions;
    expect(question.evidence_session_ids).toEqual([update.sessions[0].session_id, update.sessions[2].session_id]);
  });

  test("LongMemEval's unanswerable question is adversarial", () => {
    expect(unanswerable.questions[0].category).toBe('adversarial');
  });

  test("each of LongMemEval's histories has its own entity", async () => {
    const [smaller] = await load([
      { ...haystack(), haystack_session_ids: ['answer_a'], haystack_sessions: [[{ role: 'user', content: 'x' }]] },
    ]);
    expect(new Set([update, unanswerable, smaller].map(({ entity_id }) => entity_id)).size).toBe(3);
  });

  test('a BOM and CRLF change nothing', async () => {
    const saved = Buffer.from(`\ufeff${JSON.stringify([conversation()], null, 2)}\n`.replaceAll('\n', '\r\n'));
    expect(await load(saved)).toEqual([talk]);
  });

  test('gzip changes nothing', async () => {
    const saved = Buffer.from(`\ufeff${JSON.stringify([conversation()], null, 2)}\n`.replaceAll('\n', '\r\n'));
    expect(await load(gzipSync(saved))).toEqual([talk]);
  });

  test('a category in quotes changes nothing', async () => {
    expect(await load(JSON.stringify([conversation()]).replace(/"category":(\d)/g, '"category":"$1"'))).toEqual([talk]);
  });

  test('a role or type in capitals changes nothing', async () => {
    const shouted = JSON.stringify([haystack()]).replace(/"(user|knowledge-update)"/g, (word) => word.toUpperCase());
    expect(await load(shouted)).toEqual([update]);
  });

  describe('a malformed record or question', () => {
    const malformed = [];
    let cases;

    beforeAll(async () => {
      const damaged = { ...conversation(), qa: [{ question: 'Why?', category: 1 }, ...conversation().qa] };
      cases = await load([null, damaged, conversation(), { conversation: 1 }], undefined, (what) =>
        malformed.push(what),
      );
    });

    test('is passed over', () => {
      expect(cases.map(({ questions }) => questions.length)).toEqual([4]);
    });

    test('is named', () => {
      expect(malformed.join('\n')).toMatch(
        /record 1.*\n.*q0000 \(it has no answer.*\nrecord 3 \(it repeats.*\nrecord 4/,
      );
    });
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
  ])('a bad file (%#) is refused with the reason', async (content, words) => {
    await expect(load(content, 'locomo')).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(words),
    });
  });

  test('a limit on questions stops reading after the last whole history that it needs', async () => {
    const path = fileOf(`[${JSON.stringify(conversation())},${' '.repeat(1e6)}damage`);
    expect(await all(withQuestions(readCases({ path }), 2))).toEqual([
      { ...talk, questions: talk.questions.slice(0, 2) },
    ]);
  });
});

describe('a sample', () => {
  const always = (check) => holds(fc.uniqueArray(fc.string()), fc.nat(12), fc.nat(), check);

  test('has the size asked for', () =>
    always((ids, size, seed) => expect(sampleOf(ids, size, seed).size).toBe(Math.min(size, ids.length))));

  test('is the start of a larger one, whatever the order of the pool', () =>
    always((ids, size, seed) => {
      expect([...sampleOf(ids.toReversed(), size + 1, seed)].slice(0, size)).toEqual([...sampleOf(ids, size, seed)]);
    }));

  test('favours no question', () => {
    const counts = { a: 0, b: 0, c: 0, d: 0 };
    for (let seed = 0; seed < 2000; seed++) counts[[...sampleOf(Object.keys(counts), 1, seed)][0]]++;
    expect(Math.min(...Object.values(counts))).toBeGreaterThan(440);
  });
});

describe('scores', () => {
  test('token F1 is symmetric', () => {
    holds(anyText, prose(20), (one, other) => expect(tokenF1(one, other)).toBe(tokenF1(other, one)));
  });

  test('token F1 of overlapping texts is above 0 and at most 1', () => {
    holds(anyText, prose(20), (one, other) => {
      expect(tokenF1(`${one} ${other}`, other)).toBeGreaterThan(0);
      expect(tokenF1(`${one} ${other}`, other)).toBeLessThanOrEqual(1);
    });
  });

  test('token F1 is 1 for equal texts', () => holds(prose(20), (text) => expect(tokenF1(text, text)).toBe(1)));

  test.each([
    ['single_hop', 'The Paintings!', 'a painting', 1],
    ['single_hop', 'red red car', 'red bicycle', 0.4],
    ['multi_hop', 'pottery', 'camping, pottery', 0.5],
    ['open_domain', 'likely no', 'Likely no; she dislikes crowds', 1],
  ])('%s: "%s" against "%s" has F1 %d', (category, candidate, gold_answer, f1) => {
    expect(answerF1(candidate, { category, gold_answer })).toBeCloseTo(f1);
  });

  describe('an unanswerable question', () => {
    const verdictOn = (text, isWritten) => gradeWithoutModel(talk.questions[3], { text, isWritten }, null).verdict;

    test('passes if it is declined', () => {
      expect(verdictOn("I don't know.", true)).toBe('PASS');
    });

    test('fails if the answer falls into the trap', () => {
      expect(verdictOn('a greyhound', true)).toBe('FAIL');
    });

    test('is not scored if no answer was written', () => {
      expect(verdictOn('a greyhound', false)).toBe('UNSCORED');
    });
  });

  describe("LongMemEval's headline", () => {
    const [question] = update.questions;
    const [first, last] = question.evidence_session_ids;
    const scoreOf = (sessions, asked = question, history = update) => {
      const ranked = sessions.map((session_id) => ({ content: '', metadata: { session_id } }));
      return HEADLINES.longmemeval.score(ranked, asked, history, new Provenance(history));
    };

    test('counts each session once', () => {
      expect(scoreOf([first, 'a', 'a', 'a', 'b', 'c', last])).toBe(1);
    });

    test('is 0 if evidence comes after the fifth session', () => {
      expect(scoreOf([first, 'a', 'b', 'c', 'd', last])).toBe(0);
    });

    test('is 0 without results', () => {
      expect(scoreOf([])).toBe(0);
    });

    test('is absent if results name no session', () => {
      expect(scoreOf([undefined])).toBeNull();
    });

    test('is absent for an unanswerable question', () => {
      expect(scoreOf([first, last], { ...question, category: 'adversarial' })).toBeNull();
    });

    test('is absent if every session is evidence', () => {
      expect(scoreOf([first, last], question, { ...update, sessions: update.sessions.toSpliced(1, 1) })).toBeNull();
    });
  });
});

describe('a diff of two snapshots', () => {
  const fact = fc.record({
    fact_id: fc.constantFrom(...'abcdef'),
    content: fc.constantFrom('x', 'y'),
    status: fc.constantFrom('active', 'deprecated'),
  });
  const snapshot = fc.uniqueArray(fact, { selector: ({ fact_id }) => fact_id });
  const always = (check) =>
    holds(snapshot, snapshot, (earlier, later) => check(diffOf(earlier, later), { earlier, later }));

  test('begins with the later snapshot', () =>
    always((diff, { later }) => expect(diff.slice(0, later.length).map(({ after }) => after)).toEqual(later)));

  test('holds the earlier snapshot', () =>
    always((diff, { earlier }) =>
      expect(new Set(diff.flatMap(({ before }) => before ?? []))).toEqual(new Set(earlier)),
    ));

  test('names the kind of each change', () =>
    always((diff) => {
      for (const { change_type, before, after } of diff) {
        if (!before) expect(change_type).toBe('added');
        else if (!after) expect(change_type).toBe('removed');
        else if (before.content === after.content && before.status === after.status)
          expect(change_type).toBe('unchanged');
        else expect(change_type).not.toMatch(/^(added|removed|unchanged)$/);
      }
    }));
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
  ])('finds the stage at fault for %s', async (_, stored, retrieved, changes, stage) => {
    expect(await stageOf(stored, retrieved, changes)).toBe(stage);
  });

  describe('with a model', () => {
    const seen = {};

    beforeAll(async () => {
      const stored = [old, current].map((fact) => ({ ...fact, source_turn_id: undefined }));
      const calls = [];
      const replying = (reply) => ({
        ask: async (_, content) => (calls.push(JSON.parse(content)), { text: JSON.stringify(reply) }),
      });
      seen.missed = await stageOf(stored, [stored[0]], {}, replying({ needed: [['new']] }));
      seen.firstCalls = [...calls];
      const conflicts = [{ outdated: 'old', current: 'new' }];
      seen.inConflict = await stageOf(stored, [stored[0]], {}, replying({ needed: [['new']], conflicts }));
      seen.invented = await stageOf(stored, [stored[0]], {}, replying({ needed: [['invented']] }));
    });

    test('blames retrieval for a needed fact that was missed', () => {
      expect(seen.missed).toBe(4);
    });

    test('shows it the gold answer and all the facts in one call', () => {
      expect(seen.firstCalls).toMatchObject([{ gold_answer: 'Porto', facts: [{ id: 'old' }, { id: 'new' }] }]);
    });

    test('takes its word for a conflict', () => {
      expect(seen.inConflict).toBe(2);
    });

    test('ignores an id that it invents', () => {
      expect(seen.invented).toBe(1);
    });
  });
});

describe('waiting for our own indexing', () => {
  /** Simulates a server with one queue, which embeds a memory whenever it is asked, until `budget` is spent. */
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
