import { setTimeout as sleep } from 'node:timers/promises';
import { useSharedServer } from '../support/any-server.js';
import { behaviour } from '../support/api.js';

const { api } = useSharedServer();

behaviour('writing', () => {
  describe('a new memory', () => {
    const text = '  Ledger rows are append-only.\r\n\tNever UPDATE them; <b>$(ever)</b> ';
    const fields = {
      type: 'Decision',
      thread: 'adr-4',
      speaker: 'Ledger team',
      externalId: 'k1',
      occurredAt: '2024-03-05T10:00:00+02:00',
    };
    let project, status, body;

    beforeAll(async () => {
      project = api.project();
      ({ status, body } = await project.try('POST', '/memories', {
        text,
        tags: [' DB ', 'db', 'Ledger'],
        ...fields,
        author: { kind: 'person', name: 'mallory' },
      }));
    });

    test('is answered with 201', () => {
      expect(status).toBe(201);
    });

    test('keeps its text verbatim', () => {
      expect(body.text).toBe(text);
    });

    test('has its other fields in normal form', () => {
      expect(body).toMatchObject({
        ...fields,
        tags: ['db', 'ledger'],
        type: 'decision',
        occurredAt: '2024-03-05T08:00:00.000Z',
      });
    });

    test('starts as an active first version', () => {
      expect(body).toMatchObject({ version: 1, status: 'active' });
    });

    test('takes its author from the token', () => {
      expect(body.author).toMatchObject({ kind: 'person', name: 'owner' });
    });

    test('gets keywords', () => {
      expect(body.keywords).toContain('ledger');
    });

    test('reads back as it was answered', async () => {
      expect(await project.get(`/memories/${body.id}`)).toEqual(body);
    });
  });

  describe('a repeated text', () => {
    const seen = {};
    let first, others;

    beforeAll(async () => {
      const project = api.project();
      first = await project.add('Thanks!');
      seen.repeat = await project.add('Thanks!');
      const variants = [
        { thread: 'a' },
        { thread: 'b' },
        { speaker: 'Ops' },
        { occurredAt: '2020-01-01' },
        { externalId: 'x' },
        { text: 'thanks!' },
      ];
      others = await project.addAll(variants.map((variant) => ({ text: 'Thanks!', ...variant })));
      seen.sameKey = await project.add('Other words', { externalId: 'x' });
      await project.delete(`/memories/${others[0].id}`);
      seen.idAfterDeletion = (await project.add('Thanks!', { thread: 'a' })).id;
    });

    test('is answered with the first memory', () => {
      expect(seen.repeat).toMatchObject({ id: first.id, duplicate: true });
    });

    test('is a new memory if any other field differs', () => {
      expect(new Set([first, ...others].map(({ id }) => id)).size).toBe(7);
    });

    test('is known by its externalId, whatever its words', () => {
      expect(seen.sameKey).toMatchObject({ id: others[4].id, text: 'Thanks!' });
    });

    test('is a new memory if the first was deleted', () => {
      expect(seen.idAfterDeletion).not.toBe(others[0].id);
    });
  });

  describe('at the same moment', () => {
    let project, saved, edits;

    beforeAll(async () => {
      project = api.project();
      saved = await Promise.all(Array.from({ length: 20 }, () => project.add('Cache keys include the tenant')));
      edits = await Promise.all(
        ['one', 'two'].map((text) => project.try('PATCH', `/memories/${saved[0].id}`, { text, expectedVersion: 1 })),
      );
    });

    test('20 identical saves make one memory', () => {
      expect(new Set(saved.map(({ id }) => id)).size).toBe(1);
    });

    test('one of two edits wins', async () => {
      expect(edits.map(({ status }) => status).sort()).toEqual([200, 409]);
      expect((await project.get('/memories')).memories).toMatchObject([{ version: 2 }]);
    });

    test('the other edit is told of a version conflict', () => {
      expect(edits.find(({ status }) => status === 409).body.code).toBe('version_conflict');
    });
  });

  describe('awkward characters', () => {
    let project, results;

    beforeAll(async () => {
      project = api.project();
      results = await project.addAll([
        'first',
        'nul\0inside',
        'half \ud83d',
        { text: '\0' },
        { text: 5 },
        null,
        { text: 'last', tags: ['a\0b'] },
      ]);
    });

    test('are cleaned or refused for each item of a batch by itself', () => {
      expect(results.map((result) => result.text ?? result.error.code)).toEqual([
        'first',
        'nulinside',
        'half \ufffd',
        'invalid_input',
        'invalid_input',
        'invalid_input',
        'last',
      ]);
    });

    test('do not break a search', async () => {
      expect((await project.search('nul\0 \ud83d')).results).toEqual(expect.any(Array));
    });

    test('find nothing as an id', async () => {
      expect((await project.try('GET', '/memories/a%00b')).status).toBe(404);
    });
  });

  test('a memory of 256 KB is stored', async () => {
    const project = api.project();
    expect((await project.add('x'.repeat(256 * 1024))).text).toHaveLength(256 * 1024);
  });

  test("a longer memory is refused with the limit's name", async () => {
    const project = api.project();
    for (const text of ['é'.repeat(128 * 1024 + 1), 'x'.repeat(5 * 2 ** 20)]) {
      const { status, body } = await project.try('POST', '/memories', { text });
      expect(status).toBe(413);
      expect(body.code).toBe('too_large');
      expect(body.detail).toContain('256 KB');
    }
  });

  test('a secret is redacted wherever it stands', async () => {
    const project = api.project();
    const secret = 'q8Zt1LmP0aX7vB3nK9dE';
    const memory = await project.add(`Run export DEMO_API_KEY=${secret} first`, {
      summary: `password: ${secret}`,
      sources: [{ kind: 'url', url: `https://ci:${secret}@ci.example.com/1` }],
    });
    expect(memory).toMatchObject({ text: 'Run export DEMO_API_KEY=[REDACTED] first', redactions: 3 });
    await project.patch(`/memories/${memory.id}`, { text: `Now TOKEN=${secret} is needed` });
    await project.post('/proposals', {
      action: { type: 'add', memory: { text: `API_KEY=${secret}` } },
      reason: `saw SECRET=${secret}`,
    });
    await project.search(`is TOKEN=${secret} needed now`);
    const stored = [await project.get('/export'), await project.get('/proposals'), await project.get('/activity')];
    expect(JSON.stringify(stored).toLowerCase()).not.toContain(secret.toLowerCase());
  });

  test('a refused write makes no project', async () => {
    const project = api.project();
    expect((await project.try('POST', '/memories', { text: ' ' })).body.detail).toBe('text: must not be empty');
    expect((await project.get('/status')).exists).toBe(false);
  });
});

behaviour('versions', () => {
  describe('an edit', () => {
    const seen = {};
    let project, first, second;

    beforeAll(async () => {
      project = api.project();
      first = await project.add('The queue runs on RabbitMQ', { tags: ['infra'], importance: 5 });
      await sleep(5);
      second = await project.patch(`/memories/${first.id}`, {
        text: 'The queue runs on Kafka',
        expectedVersion: 1,
      });
      seen.versionAfterRepeat = (await project.patch(`/memories/${first.id}`, { tags: ['INFRA'] })).version;
      await project.indexed();
    });

    test('keeps what it does not name', () => {
      expect(second).toMatchObject({
        version: 2,
        tags: ['infra'],
        importance: 5,
        summary: 'The queue runs on Kafka',
        createdAt: first.createdAt,
      });
    });

    test('makes no version if it changes nothing', () => {
      expect(seen.versionAfterRepeat).toBe(2);
    });

    test('leaves both versions in the history', async () => {
      expect((await project.get(`/memories/${first.id}/history`)).versions).toEqual([first, second]);
    });

    test('leaves the past readable by version', async () => {
      expect(await project.get(`/memories/${first.id}?version=1`)).toEqual(first);
    });

    test('leaves the past readable by time', async () => {
      expect(await project.get(`/memories/${first.id}?asOf=${first.updatedAt}`)).toEqual(first);
    });

    test('takes the old words out of search', async () => {
      expect(await project.texts('RabbitMQ', { mode: 'lexical' })).toEqual([]);
    });

    test('lets a search see the version of any time', async () => {
      for (const mode of ['lexical', 'semantic']) {
        expect(await project.texts('queue', { mode })).toEqual([second.text]);
        expect(await project.texts('queue', { mode, asOf: first.updatedAt })).toEqual([first.text]);
        expect(await project.texts('queue', { mode, asOf: '2001-01-01' })).toEqual([]);
      }
    });
  });

  describe('a deleted memory', () => {
    const seen = {};
    let project;

    beforeAll(async () => {
      project = api.project();
      const { id, updatedAt } = await project.add('Backups run at midnight', { tags: ['ops'] });
      await sleep(5);
      seen.deleted = await project.delete(`/memories/${id}`);
      seen.version = (await project.delete(`/memories/${id}`)).version;
      seen.found = await project.texts('backups');
      seen.foundEarlier = await project.texts('backups', { asOf: updatedAt });
      seen.listed = (await project.get('/memories')).memories;
      seen.stats = await project.get('/stats');
      seen.editStatus = (await project.try('PATCH', `/memories/${id}`, { text: 'x' })).status;

      seen.restored = await project.post(`/memories/${id}/restore`);
    });

    test('gets a version that says so', () => {
      expect(seen.deleted).toMatchObject({
        status: 'deleted',
        version: 2,
        deletedAt: expect.any(String),
      });
    });

    test('gets no further version from a second deletion', () => {
      expect(seen.version).toBe(2);
    });

    test('leaves searches', () => {
      expect(seen.found).toEqual([]);
    });

    test('is still found as of an earlier time', () => {
      expect(seen.foundEarlier).toHaveLength(1);
    });

    test('leaves lists', () => {
      expect(seen.listed).toEqual([]);
    });

    test('counts as deleted', () => {
      expect(seen.stats).toMatchObject({ total: 1, active: 0, deleted: 1, topTags: [] });
    });

    test('cannot be edited', () => {
      expect(seen.editStatus).toBe(409);
    });

    test('comes back whole when it is restored', () => {
      expect(seen.restored).toMatchObject({
        status: 'active',
        tags: ['ops'],
        deletedAt: null,
        change: 'restored',
      });
    });

    test('is found again once it is restored', async () => {
      expect(await project.texts('backups')).toHaveLength(1);
    });

    test('counts for its tags once it is restored', async () => {
      expect((await project.get('/stats')).topTags).toEqual([{ tag: 'ops', count: 1 }]);
    });
  });

  test('a restore never gives two active memories one externalId', async () => {
    const project = api.project();
    const { id } = await project.add('old', { externalId: 'k' });
    await project.delete(`/memories/${id}`);
    await project.add('new', { externalId: 'k' });
    expect((await project.try('POST', `/memories/${id}/restore`)).status).toBe(409);
  });

  describe('a "supersedes" relation', () => {
    const seen = {};
    let project, a, b, relation;

    beforeAll(async () => {
      project = api.project();
      [a, b] = await project.addAll(['Use the blue cluster', 'Green is the cluster for everything']);
      relation = { type: 'supersedes', fromId: b.id, toId: a.id };
      seen.relations = (await project.post('/relations', relation)).relations;
      seen.target = await project.get(`/memories/${a.id}`);
      seen.found = await project.texts('cluster');
      seen.restored = await project.post(`/memories/${a.id}/restore`);
    });

    test('shows on its source', () => {
      expect(seen.relations).toMatchObject([relation]);
    });

    test('retires its target', () => {
      expect(seen.target).toMatchObject({ status: 'superseded', relations: [relation] });
      expect(seen.found).toEqual([b.text]);
    });

    test('is removed when its target is restored', () => {
      expect(seen.restored).toMatchObject({ status: 'active', relations: [] });
    });

    test('cannot lead from a memory to itself', async () => {
      expect((await project.try('POST', '/relations', { ...relation, toId: b.id })).status).toBe(400);
    });

    test('cannot lead to a memory that does not exist', async () => {
      expect((await project.try('POST', '/relations', { ...relation, toId: 'm_missing' })).status).toBe(404);
    });
  });
});

behaviour('purging', () => {
  describe('among five memories', () => {
    const seen = {};
    let project, plain, tagged, edited, gone, kept;

    beforeAll(async () => {
      project = api.project();
      [plain, tagged, edited, gone, kept] = await project.addAll([
        'One',
        { text: 'Two', tags: ['Temp'] },
        'Über 100% TEST data',
        'Old über 100% test data',
        'Über 1000 test data',
      ]);
      await project.patch(`/memories/${edited.id}`, { text: 'Harmless' });
      await project.delete(`/memories/${gone.id}`);

      const match = 'über 100% test';
      seen.dryRun = await project.post('/purge', { match, dryRun: true });
      seen.totalAfterDryRun = (await project.get('/stats')).total;
      seen.unexpectedStatus = (await project.try('POST', '/purge', { match, expectedIds: [edited.id] })).status;
      seen.byText = (await project.post('/purge', { match })).memoryIds;
      seen.byTag = (await project.post('/purge', { tag: 'TEMP' })).memoryIds;
      seen.byId = (await project.post('/purge', { id: plain.id })).memoryIds;
    });

    test('a dry run names the matches', () => {
      expect(seen.dryRun).toMatchObject({
        dryRun: true,
        memoryIds: [edited.id, gone.id],
      });
    });

    test('a dry run changes nothing', () => {
      expect(seen.totalAfterDryRun).toBe(5);
    });

    test('is refused if the matches are not the expected ones', () => {
      expect(seen.unexpectedStatus).toBe(409);
    });

    test('by text matches any version and letter case', () => {
      expect(seen.byText).toEqual([edited.id, gone.id]);
    });

    test('by tag matches any letter case', () => {
      expect(seen.byTag).toEqual([tagged.id]);
    });

    test('by id takes that memory', () => {
      expect(seen.byId).toEqual([plain.id]);
    });

    test('leaves what did not match', async () => {
      expect((await project.get('/export')).memories.map(({ id }) => id)).toEqual([kept.id]);
    });

    test("takes a memory's history along", async () => {
      expect((await project.try('GET', `/memories/${edited.id}/history`)).status).toBe(404);
    });
  });

  describe('an accented name', () => {
    const seen = {};
    let named;

    beforeAll(async () => {
      const project = api.project();
      [, named] = await project.addAll(['Invoices are sent monthly to the customer', 'Zoë'.normalize('NFD')]);
      await project.delete(`/memories/${named.id}`);
      await project.search('invoices sent monthly customer Zoë');
      seen.purged = (await project.post('/purge', { match: 'zoë' })).memoryIds;
      seen.activity = JSON.stringify(await project.get('/activity'));
    });

    test('finds it with decomposed accents', () => {
      expect(seen.purged).toEqual([named.id]);
    });

    test('takes along a query that was only just logged', () => {
      expect(seen.activity).not.toContain('Zo');
    });
  });

  test.each([{}, { tag: 'a', match: 'b' }, { match: ' ' }, { tag: 'a', dry_run: true }])(
    'refuses %j',
    async (selector) => {
      expect((await api.project().try('POST', '/purge', selector)).status).toBe(400);
    },
  );
});

behaviour('importing a later export', () => {
  /** Makes a project with two memories, and another that has imported them. */
  async function copied() {
    const [source, copy] = [api.project(), api.project()];
    const [first, second] = await source.addAll([
      'Deploys go out on Tuesday',
      { text: 'Use yarn', externalId: 'tool' },
    ]);
    const exported = async (project = source) => (await project.get('/export')).memories;
    const sync = async (memories) => copy.post('/import', { memories: memories ?? (await exported()) });
    await sync();
    return { source, copy, exported, sync, first, second, path: `/memories/${first.id}` };
  }

  test('makes the copy equal to its source, history included', async () => {
    const { source, copy, exported, sync, first, second, path } = await copied();
    await source.patch(path, { text: 'Deploys go out on Wednesday' });
    await source.patch(path, { tags: ['release'] });
    await source.delete(`/memories/${second.id}`);
    const successor = await source.add('Use pnpm', { externalId: 'tool' });
    await source.post('/relations', { type: 'supersedes', fromId: successor.id, toId: first.id });
    expect(await sync()).toEqual({ imported: 1, updated: 2, skipped: 0, errors: [] });
    const whole = async (project) => JSON.stringify(await exported(project)).replaceAll(project.slug, '');
    expect(await whole(copy)).toBe(await whole(source));
    expect(await sync()).toEqual({ imported: 0, skipped: 3, errors: [] });
  });

  test('an earlier export undoes nothing', async () => {
    const { source, copy, exported, sync, path } = await copied();
    const earlier = await exported();
    await source.delete(path);
    await sync();
    expect(await sync(earlier)).toEqual({ imported: 0, skipped: 2, errors: [] });
    expect((await copy.get(path)).status).toBe('deleted');
  });

  test('keeps a change made here to another field', async () => {
    const { source, copy, sync, path } = await copied();
    await source.patch(path, { text: 'Deploys go out on Wednesday' });
    await copy.patch(path, { importance: 5 });
    expect(await sync()).toMatchObject({ updated: 1, errors: [] });
    expect(await copy.get(path)).toMatchObject({ text: 'Deploys go out on Wednesday', importance: 5 });
  });

  test('does not delete again what was restored here', async () => {
    const { source, copy, sync, path } = await copied();
    await source.delete(path);
    await copy.patch(path, { importance: 5 });
    expect(await sync()).toMatchObject({ updated: 1 });
    await copy.patch(path, { status: 'active' });
    expect(await sync()).toEqual({ imported: 0, skipped: 2, errors: [] });
  });

  test.each([
    ['reworded', (source, path) => source.patch(path, { text: 'Deploys go out on Wednesday' })],
    ['deleted', (source, path) => source.delete(path)],
  ])('refuses what was %s there and reworded here, without advising a copy', async (_, change) => {
    const { source, copy, sync, path } = await copied();
    await copy.patch(path, { text: 'Deploys go out on Friday' });
    await change(source, path);
    const { errors } = await sync();
    expect(errors).toMatchObject([{ index: 0, error: { code: 'conflict' } }]);
    expect(errors[0].error.detail).not.toContain('another id');
    expect(await copy.get(path)).toMatchObject({ text: 'Deploys go out on Friday', status: 'active' });
  });

  describe('a new link', () => {
    const seen = {};
    let source, copy, sync, first, second, path, relation;

    beforeAll(async () => {
      ({ source, copy, sync, first, second, path } = await copied());
      relation = { type: 'related_to', fromId: first.id, toId: second.id };
      await source.post('/relations', relation);
      await sync();
      seen.added = (await copy.get(path)).relations;
      await copy.delete(`/relations?${new URLSearchParams(relation)}`);
      await sync();
    });

    test('is added', () => {
      expect(seen.added).toMatchObject([relation]);
    });

    test('is not added again once it was removed here', async () => {
      expect((await copy.get(path)).relations).toEqual([]);
    });
  });

  test("goes by the times in another program's file, which has no history", async () => {
    const project = api.project();
    const record = { id: 7, text: 'Use yarn', createdAt: '2024-01-01', updatedAt: '2024-01-01' };
    const edited = { ...record, text: 'Use pnpm', updatedAt: '2024-02-01' };
    const states = [];
    for (const given of [record, edited, record, { ...edited, deletedAt: '2024-03-01' }]) {
      expect((await project.post('/import', { memories: [given] })).errors).toEqual([]);
      const { text, status } = await project.get('/memories/7');
      states.push(`${text}, ${status}`);
    }
    expect(states).toEqual(['Use yarn, active', 'Use pnpm, active', 'Use pnpm, active', 'Use pnpm, deleted']);
  });
});
