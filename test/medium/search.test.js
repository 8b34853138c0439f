import { useSharedServer } from '../support/any-server.js';
import { behaviour, NOTES } from '../support/api.js';

const { api } = useSharedServer();

const CHINESE = '发布之前必须先清空订单缓存';
const PATH = 'Rounding lives in pkg/tax/round.go';
const IDENTIFIERS = 'ParcelRouteCache honours max_stale_secs';
const TAIL = 'The payment gateway rejects refunds that are older than ninety days.';
const ACCENTS = 'Le café déploie à Zürich';
const filler = Array.from(
  { length: 420 },
  (_, index) => `Paragraph ${index} describes the weather over hill ${index * 7} in calm, general words.`,
).join(' ');
const LONG = `${filler} ${TAIL}`;

async function projectWith(items) {
  const project = api.project();
  const memories = await project.addAll(items);
  await project.indexed();
  return Object.assign(project, { memories });
}

behaviour('search', () => {
  let notes;
  beforeAll(async () => {
    notes = await projectWith([...NOTES, CHINESE, PATH, IDENTIFIERS, ACCENTS, LONG]);
  });

  describe.each(['hybrid', 'lexical'])('pitfalls, in %s mode', (mode) => {
    test.each([
      ['订单缓存', CHINESE],
      ['缓存', CHINESE],
      ['pkg/tax/round.go', PATH],
      ['D:\\ws\\pkg\\tax\\round.go', PATH],
      ['parcelroutecache', IDENTIFIERS],
      ['route cache', IDENTIFIERS],
      ['stale secs', IDENTIFIERS],
      ['maxStaleSecs', IDENTIFIERS],
      ['CAFE zurich', ACCENTS],
    ])('%s finds its memory first', async (query, text) => {
      const { results, insufficientEvidence } = await notes.search(query, { mode });
      expect(results[0].text).toBe(text);
      expect(insufficientEvidence).toBe(false);
    });

    test.each(["can't parse", 'linter: "C++', '(*', '%', "'; DROP TABLE memory.versions; --", '\\'])(
      '%s is no error and no match for everything',
      async (query) => {
        const { results, insufficientEvidence } = await notes.search(query, { mode, limit: 200 });
        expect(results.length).toBeLessThan(NOTES.length);
        expect(insufficientEvidence).toBe(true);
      },
    );

    test('the tail of a long memory is found as its excerpt', async () => {
      expect(LONG.length).toBeGreaterThan(30_000);
      const [best] = (await notes.search('how old can a refund be before it is rejected', { mode })).results;
      expect(best.text).toBe(LONG);
      expect(best.excerpt).toContain(TAIL);
    });

    describe('a query of log lines', () => {
      const log = Array.from(
        { length: 2000 },
        (_, index) => `2025-01-01T00:00:00Z INFO worker-${index} heartbeat ok`,
      ).join('\n');

      test('is answered by the question at the end of 100 KB', async () => {
        expect(log.length).toBeGreaterThan(100_000);
        expect((await notes.texts(`${log}\nWhy are the checkout tests flaky?`, { mode }))[0]).toBe(NOTES[3]);
      });

      test('is refused over 128 KB', async () => {
        expect((await notes.try('POST', '/search', { query: log + log, mode })).body.detail).toContain('128 KB');
      });
    });

    describe('an off-topic query', () => {
      test('has insufficient evidence in a search', async () => {
        expect((await notes.search('tulip watering', { mode })).insufficientEvidence).toBe(true);
      });

      test('gets an empty pack', async () => {
        expect(await notes.post('/context', { query: 'tulip watering', budget: 2000, mode })).toMatchObject({
          text: '',
          memoryIds: [],
        });
      });

      test('gets an answer without citations', async () => {
        expect(await notes.post('/query', { query: 'tulip watering', mode })).toMatchObject({
          insufficientEvidence: true,
          citations: [],
        });
      });
    });

    test('a correction ranks above the old memory, even before it is indexed', async () => {
      const project = api.project();
      const old = await project.add('CI uses Node 20');
      const correction = await project.add('CI now uses Node 24');
      for (const settle of [() => {}, project.indexed]) {
        await settle();
        const { results } = await project.search('which Node does CI use', { mode });
        expect(results).toMatchObject([
          { id: correction.id },
          { id: old.id, status: 'active', outdatedBy: [correction.id] },
        ]);
        expect(await project.texts('does CI use Node 20', { mode, limit: 1 })).toEqual([correction.text]);
      }
    });

    test('nothing leaks into a project with a similar name, or an unknown one', async () => {
      const similar = api.project(`${notes.slug}-api`);
      await similar.add('Unrelated');
      for (const project of [similar, api.project()]) {
        const replies = [
          await project.search('ledger PostgreSQL', { mode }),
          await project.post('/context', { query: 'ledger PostgreSQL', mode }),
          await project.get('/memories'),
          await project.get('/export'),
        ];
        expect(JSON.stringify(replies)).not.toContain('ACID');
        expect((await project.try('GET', `/memories/${notes.memories[0].id}`)).status).toBe(404);
      }
    });
  });

  test('finds by meaning what shares no word with the query', async () => {
    const query = 'which database stores financial records';
    expect(await notes.texts(query, { mode: 'lexical' })).not.toContain(NOTES[0]);
    for (const mode of ['semantic', 'hybrid']) expect((await notes.texts(query, { mode }))[0]).toBe(NOTES[0]);
  });

  describe('with an explanation', () => {
    let results, explain;

    beforeAll(async () => {
      ({ results, explain } = await notes.search('flaky Redis tests last week', {
        explain: true,
        now: '2025-06-18T12:00:00Z',
      }));
    });

    test('times each of the six stages', () => {
      expect(Object.keys(explain.milliseconds)).toEqual([
        'analyse',
        'candidates',
        'fuse',
        'context',
        'truth',
        'abstain',
      ]);
    });

    test("gives the query's terms and period", () => {
      expect(explain.analyse).toEqual({
        terms: ['flaki', 'redi', 'test', 'last', 'week'],
        period: { from: '2025-06-05T00:00:00.000Z', to: '2025-06-18T00:00:00.000Z' },
      });
    });

    test("gives a result's rank at each stage", () => {
      expect(results[0].explain).toMatchObject({
        lexical: { rank: 1 },
        semantic: { rank: 1 },
        fused: { score: 1 },
        truth: { rank: 1 },
      });
    });

    test('still sorts its results by score', () => {
      expect(results.map(({ score }) => score)).toEqual(results.map(({ score }) => score).sort((a, b) => b - a));
    });
  });

  describe('in both indexes', () => {
    const expectFound = async (filter, text) => {
      for (const mode of ['lexical', 'semantic'])
        expect(await project.texts('outage', { mode, ...filter })).toEqual([text]);
    };
    let project, search, mail;

    beforeAll(async () => {
      project = await projectWith([
        {
          text: 'Outage of the search cluster',
          tags: ['ops', 'search'],
          type: 'incident',
          occurredAt: '2024-01-10T15:00:00Z',
        },
        { text: 'Outage of the mail relay', tags: ['ops'], occurredAt: '2024-06-01' },
      ]);
      [search, mail] = project.memories.map(({ text }) => text);
    });

    test('filters by tags', async () => {
      await expectFound({ tags: ['OPS', 'search'] }, search);
    });

    test('filters by type', async () => {
      await expectFound({ type: 'incident' }, search);
    });

    test('filters by the last day', async () => {
      await expectFound({ until: '2024-01-10' }, search);
    });

    test('filters by the first day', async () => {
      await expectFound({ since: '2024-01-11' }, mail);
    });
  });

  test('an answer is found through the question before it', async () => {
    const turns = [
      'Which port does the metrics exporter listen on?',
      '9102, since the move.',
      'Thanks.',
      'Lunch?',
      'Sure.',
      'See you.',
    ];
    const project = await projectWith([...turns.map((text) => ({ text, thread: 'chat' })), ...NOTES]);
    expect((await project.texts('metrics exporter port', { mode: 'lexical' })).slice(0, 2)).toEqual(turns.slice(0, 2));
  });

  test("a document's sections do not bury a note that fits as well", async () => {
    const [note, ...sections] = ['stop', 'queue', 'log', 'wait', 'double', 'alert'].map((verb) => `Retries ${verb}`);
    // A path is indexed too, so the note needs one to fit no better than a section.
    const sources = [{ path: 'hooks.md' }];
    const project = await projectWith([
      ...sections.map((text) => ({ text, sources, thread: 'hooks.md' })),
      { text: note, sources },
    ]);
    const { results } = await project.search('retries', { mode: 'lexical' });
    expect(results.find(({ text }) => text === note).score).toBeGreaterThan(0.9);
  });

  test('a name in snake case boosts only the passage that holds it exactly', async () => {
    const named = `${filler.slice(0, 900)}\n\nNobody may call on_first_start now.\n\n${filler.slice(900, 1800)}`;
    const project = await projectWith([named, 'The on_start hook was removed', ...NOTES]);
    const { results } = await project.search('was on_first_start removed', { explain: true });
    expect(results.filter(({ explain }) => explain.context.boosts.identifier > 0)).toMatchObject([
      { text: named, excerpt: expect.stringContaining('on_first_start') },
    ]);
  });

  test('a named speaker, date, tag or path boosts without filtering', async () => {
    const variants = {
      speaker: { speaker: 'Ops' },
      date: { occurredAt: '2025-06-17T09:00:00Z' },
      tag: { tags: ['billing'] },
      path: { sources: [{ path: 'src/retry.ts' }] },
    };
    const project = await projectWith(
      Object.entries(variants).map(([externalId, fields]) => ({ text: 'Raised the timeout', externalId, ...fields })),
    );
    const queries = {
      speaker: 'what did Ops do to the timeout',
      date: 'timeout yesterday',
      tag: 'billing timeout',
      path: 'timeout in src/retry.ts',
    };
    for (const [signal, query] of Object.entries(queries)) {
      const { results } = await project.search(query, { explain: true, now: '2025-06-18T12:00:00Z' });
      expect(results).toHaveLength(4);
      expect(results[0].externalId).toBe(signal);
      expect(results[0].explain.context.boosts[signal]).toBeGreaterThan(0);
    }
  });

  describe('a stale memory', () => {
    const seen = {};
    let best;

    beforeAll(async () => {
      const project = await projectWith([
        'Build the image with make docker',
        'The image is pushed after the build by the release job',
      ]);
      [best] = (await project.search('build the image with make')).results;
      await project.patch(`/memories/${best.id}`, { staleReason: 'the Makefile is gone' });
      await project.indexed();
      seen.second = (await project.search('build the image with make')).results[1];
      seen.reasonAfterEdit = (await project.patch(`/memories/${best.id}`, { text: 'Build with bake' })).staleReason;
    });

    test('sinks, with its reason', () => {
      expect(seen.second).toMatchObject({
        id: best.id,
        staleReason: 'the Makefile is gone',
      });
    });

    test('loses its mark when its text changes', () => {
      expect(seen.reasonAfterEdit).toBeNull();
    });
  });

  test('a contradiction is shown beside its opposite, even if the query misses it', async () => {
    const project = await projectWith([
      'Squash commits when merging',
      'Keep the full history of a branch',
      'Squash the bugs in commits',
      ...NOTES,
    ]);
    const [a, b] = project.memories;
    await project.post('/relations', { type: 'contradicts', fromId: b.id, toId: a.id });
    const { results } = await project.search('squash commits merging', { mode: 'lexical' });
    expect(results.slice(0, 2)).toMatchObject([
      { id: a.id, contradicts: [b.id] },
      { id: b.id, contradicts: [a.id] },
    ]);
  });

  describe('an edit', () => {
    let project;

    beforeAll(async () => {
      project = await projectWith([{ text: 'CI uses Node 20', summary: 'Iron release' }, 'CI now uses Node 24']);
      await project.patch(`/memories/${project.memories[0].id}`, { text: 'CI now uses Node 26' });
    });

    test('makes a memory the newest word', async () => {
      expect((await project.texts('which Node does CI use', { tags: null, since: null }))[0]).toBe(
        'CI now uses Node 26',
      );
    });

    test('drops the summary of the old text', async () => {
      expect(await project.texts('iron', { mode: 'lexical' })).toEqual([]);
    });

    test('cannot move a memory to another thread', async () => {
      expect((await project.try('PATCH', `/memories/${project.memories[0].id}`, { thread: 'other' })).status).toBe(400);
    });
  });

  test('one of a numbered series is found by its number', async () => {
    const project = await projectWith([3, 5, 8].map((count) => `The mailer keeps a pool of ${count} connections`));
    expect((await project.texts('mailer pool of 3 connections'))[0]).toContain(' 3 ');
  });
});
