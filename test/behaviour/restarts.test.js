import { apiOf, behaviour, NOTES } from '../support/api.js';
import { deploy, IN_TWO } from '../support/deployment.js';
import { scripted, startModelEndpoint } from '../support/model-endpoint.js';
import { eventually } from '../support/processes.js';
import { cliFor } from '../support/shell.js';
import { entriesOf, finishSession } from '../support/transcripts.js';

behaviour('across restarts', () => {
  let deployment, api, endpoint;
  beforeAll(async () => {
    [deployment, endpoint] = await Promise.all([deploy(globalThis.MODE, {}, IN_TWO), startModelEndpoint()]);
    api = apiOf(deployment);
  });
  afterAll(() => Promise.all([deployment.remove(), endpoint.stop()]));
  const withEndpoint = (model) => ({
    MEMORY_EMBEDDING_URL: `${endpoint.url}/v1`,
    MEMORY_EMBEDDING_MODEL: model,
    MEMORY_EMBEDDING_API_KEY: 'embedding-key',
  });

  const outcomeIn = (project, wanted) =>
    eventually(async () => {
      const [session] = (await project.get('/learning')).sessions;
      return Object.entries(wanted).every(([field, value]) => session?.[field] === value);
    });

  const copiesOf = (text) => ['a', 'b'].map((key) => ({ text, externalId: `${key} ${text}` }));
  /** Gives the check to make after a restart. */
  async function planDream() {
    const project = api.project();
    await project.addAll(copiesOf(NOTES[0]));
    const { id, model } = await project.post('/dreams', { llm: true });
    expect(model).toBeNull();
    return async () =>
      expect((await project.try('POST', `/dreams/${id}/confirm`, {})).status).toBe(
        globalThis.MODE === 'embedded' ? 404 : 200,
      );
  }

  test('pitfall, deleted text lingers: the one survivor of six is found', async () => {
    const project = api.project();
    const notes = await project.addAll(
      [1, 2, 3, 4, 5, 6].map((number) => `Deploy note ${number}: drain the node before the upgrade`),
    );
    await project.indexed();
    for (const { id } of notes.toSpliced(2, 1)) await project.delete(`/memories/${id}`);
    const checkDream = await planDream();
    for (const step of [() => {}, deployment.restart]) {
      await step();
      for (const mode of ['hybrid', 'lexical', 'semantic'])
        expect(await project.texts('drain the node', { mode, limit: 1 })).toEqual([notes[2].text]);
    }
    await checkDream();
  });

  test('purged text and deleted workspaces are in no row of any table, and tokens are there only as hashes', async () => {
    const project = api.project();
    const deleted = api.project();
    await deleted.post('/workspaces', { repository: 'r', hostname: 'h', worktreePath: '/w', task: 'Count quokkas' });
    await deleted.delete(`?confirm=${deleted.slug}`);
    const [byId, byTag, byText] = ['quokkaone', 'quokkatwo', 'quokkathree'];
    const ids = [];
    for (const word of [byId, byTag, byText]) {
      const { id } = await project.add(`Always feed ${word} at noon`, {
        thread: `about ${word}`,
        tags: [word],
        sources: [{ kind: 'note', note: word }],
      });
      ids.push(id);
      await project.add('A neighbour that stays');
      await project.post('/proposals', {
        action: { type: 'update', memoryId: id, changes: { text: `Starve ${word}` } },
        reason: word,
      });
      await project.search(word);
      await project.patch(`/memories/${id}`, { text: `Feed ${word} at dusk` });
    }
    await project.post('/proposals', {
      action: { type: 'add', memory: { text: `Only proposed: ${byText.toUpperCase()}` } },
      reason: 'x',
    });
    await project.post('/proposals', {
      action: { type: 'add', memory: { text: 'Only proposed', tags: [byTag] } },
      reason: 'x',
    });
    await project.indexed();
    expect(JSON.stringify(await project.get('/activity'))).toContain(byId);
    await project.addAll(copiesOf(`Count ${byText}`));
    expect((await project.post('/dreams', {})).status).toBe('pending');
    await project.search(`feed ${byId}`);
    for (const selector of [{ id: ids[0] }, { tag: byTag }, { match: byText }]) await project.post('/purge', selector);
    await project.search(byId);
    const { token } = (await api.issue({ globalRole: 'reader' })).issued;

    await deployment.stop();
    const dump = (await deployment.dump()).toLowerCase();
    await deployment.start();
    expect(dump).toContain('a neighbour that stays');
    expect(dump).not.toContain('quokka');
    expect(dump).not.toContain(token);
  });

  test('SIGKILL under concurrent writes loses nothing that was acknowledged', async () => {
    const project = api.project();
    const acknowledged = [];
    const checkDream = await planDream();
    for (let round = 0; round < 3; round++) {
      const writers = Array.from({ length: 8 }, async (_, writer) => {
        for (let count = 0; ; count++) acknowledged.push(await project.add(`Marker r${round}w${writer}n${count}`));
      });
      const ended = Promise.allSettled(writers);
      await eventually(() => acknowledged.length >= 40 * (round + 1));
      await deployment.stop('SIGKILL');
      await ended;
      await deployment.start();
    }
    await checkDream();
    const stored = (await project.get('/memories?limit=1000')).memories;
    expect(stored).toEqual(
      expect.arrayContaining(acknowledged.map(({ id, text }) => expect.objectContaining({ id, text }))),
    );
    expect(new Set(stored.map(({ text }) => text)).size).toBe(stored.length);
    await project.indexed();
    for (const mode of ['lexical', 'semantic'])
      expect(await project.texts('marker', { mode, limit: 200 })).toHaveLength(Math.min(stored.length, 200));
  });

  test('pitfall, model change: another model of the same size is noticed, and all is embedded again', async () => {
    const project = api.project();
    await project.addAll(NOTES);
    await project.indexed();
    const isExact = async () => {
      const { mode, results } = await project.search(NOTES[4], { mode: 'semantic', explain: true });
      expect([mode, results[0].text, results[0].explain.semantic.score]).toEqual([
        'semantic',
        NOTES[4],
        expect.closeTo(1),
      ]);
    };
    /** Searches all the while, so that a moment without vectors, or with mixed ones, fails. */
    const movedTo = async (model) => {
      await eventually(async () => {
        await isExact();
        const { serving, next } = await api.get('/v1/embeddings');
        return !next && serving.model.name === model && serving.pending === 0;
      });
      await isExact();
      const sent = endpoint.requests.filter(({ body }) => body.model === model);
      expect(sent.flatMap(({ body }) => body.input)).toEqual(expect.arrayContaining(NOTES));
      expect(sent[0]).toMatchObject({ path: '/v1/embeddings', authorization: 'Bearer embedding-key' });
    };
    await deployment.restart(withEndpoint('first-model'));
    await eventually(async () => (await project.get('/status')).indexing.model.state === 'ready');
    await movedTo('first-model');

    const moving = cliFor(deployment).json(['embeddings', 'reindex', '--model', 'second-model']);
    const { id } = await project.add('Written during the move');
    await movedTo('second-model');
    expect(await moving).toMatchObject({ serving: { model: { name: 'second-model' } }, next: null });
    await project.indexed();
    expect((await project.search('during the move', { mode: 'semantic' })).results[0].id).toBe(id);

    // Its name alone keeps its options, as when a move is called off.
    await api.post('/v1/embeddings/reindex', { model: 'second-model', queryPrefix: 'query: ' });
    await api.post('/v1/embeddings/reindex', { model: 'second-model' });
    await project.search('a quokka', { mode: 'semantic' });
    expect(endpoint.requests.flatMap(({ body }) => body.input)).toContain('query: a quokka');
  });

  test('without its model, search goes on by keyword and says so, then recovers', async () => {
    await deployment.restart({
      ...withEndpoint('second-model'),
      MEMORY_LLM_URL: endpoint.url,
      MEMORY_LLM_MODEL: 'chat',
      MEMORY_LLM_TIMEOUT_SECONDS: '1',
      MEMORY_LEARNING: 'review',
    });
    const project = api.project();
    await project.addAll(['An unembeddable text', NOTES[0]]);
    await project.indexed();
    expect((await project.get('/activity?level=error')).activity[0].kind).toBe('embedding.failed');
    expect(await project.texts(NOTES[0], { mode: 'semantic' })).toEqual([NOTES[0]]);

    endpoint.isDown = true;
    await project.add(NOTES[4]);
    for (const mode of ['hybrid', 'semantic']) {
      expect(await project.search('invoices', { mode })).toMatchObject({
        mode: 'lexical',
        results: [{ text: NOTES[4] }],
        warnings: [{ code: 'keyword_only' }],
      });
    }
    expect((await project.get('/status')).indexing).toMatchObject({ pending: 1, model: { state: 'unavailable' } });
    expect((await api.get('/v1/capabilities')).features.semanticSearch).toMatchObject({
      available: false,
      reason: expect.stringContaining('HTTP 500'),
    });

    endpoint.isDown = false;
    await project.indexed();
    expect(await project.search(NOTES[4], { mode: 'semantic' })).toMatchObject({ mode: 'semantic', warnings: [] });
  });

  test('Review stages what a finished session teaches, and a slow model stages nothing', async () => {
    const [project, slow] = [api.project(), api.project()];
    await finishSession(project, 'a', entriesOf('Remember that we deploy on Tuesdays', scripted({ lessons: [] })));
    await finishSession(slow, 'a', entriesOf('Remember that we deploy on Tuesdays', 'MODEL-HANGS'));
    await outcomeIn(project, { outcome: 'learnt', staged: 1, promoted: 0 });
    await outcomeIn(slow, { outcome: 'model_timeout' });
    expect([await project.proposals(), await slow.proposals('all')]).toMatchObject([[{}], []]);
  });

  test('a dream whose model stalls is a typed failure that writes nothing', async () => {
    const project = api.project();
    await project.addAll(copiesOf('MODEL-STALLS'));
    expect((await project.try('POST', '/dreams', { llm: true })).body.code).toBe('model_timeout');
    expect(await project.get('/dreams')).toEqual({ dreams: [] });
  });

  test('keeps to the token budget and the rate limit, and finds pairs with no model at all', async () => {
    await deployment.restart({
      MEMORY_EMBEDDING_MODEL: 'off',
      MEMORY_RATE_LIMIT: '200',
      MEMORY_LEARNING: 'auto',
      MEMORY_LLM_DAILY_TOKENS: '10',
      MEMORY_LLM_URL: endpoint.url,
      MEMORY_LLM_MODEL: 'chat',
      MEMORY_USER_MODEL_CONSOLIDATE_MINUTES: '0.002',
    });
    const project = api.project();
    await project.addAll(['Run vacuum on replicas', 'Never run vacuum on replicas']);
    await project.indexed();
    expect(await project.proposals()).toHaveLength(1);
    expect((await project.post('/context', { query: 'vacuum', llm: true })).warnings.at(-1).message).toContain(
      'token budget',
    );
    expect((await project.try('POST', '/dreams', { llm: true })).body.code).toBe('model_over_budget');

    const busy = await api.issue({ globalRole: 'reader' });
    const replies = await Promise.all(Array.from({ length: 201 }, () => busy.try('GET', '/v1/me')));
    const refused = replies.filter(({ status }) => status === 429);
    expect(refused).toHaveLength(1);
    expect(Number(refused[0].headers.get('retry-after'))).toBeGreaterThan(0);
    expect((await api.try('GET', '/v1/me')).status).toBe(200);
  });

  test('Auto promotes explicit requests alone, once, and not where agents are reviewed', async () => {
    const [open, reviewed] = [api.project(), api.project()];
    await reviewed.add('A first memory');
    await reviewed.patch('', { reviewAgentWrites: true });
    const person = await api.issue({ globalRole: 'writer' });
    const project = person.project(open.slug);
    const prompts = [
      'Remember that we deploy on Tuesdays',
      'From now on, sign the tags',
      'No, use pnpm, not npm',
      'Go on',
    ];
    await finishSession(project, 'a', entriesOf(...prompts));
    await finishSession(reviewed, 'a', entriesOf(...prompts));
    await outcomeIn(project, { staged: 3, promoted: 2 });
    await outcomeIn(reviewed, { staged: 3, promoted: 0 });

    await project.post(`/proposals/${(await project.proposals('approved'))[0].id}/undo`, {});
    await finishSession(project, 'a', entriesOf(...prompts, 'Remember that I work in UTC'));
    await outcomeIn(project, { staged: 1, promoted: 1 });
    expect((await project.get('/memories')).memories).toMatchObject([{ text: 'We deploy on Tuesdays.' }]);
    expect(await project.proposals('all')).toHaveLength(3);

    const ci = (await person.issue({ kind: 'agent', globalRole: 'writer' })).project(open.slug);
    await finishSession(ci, 'b', entriesOf('Remember that I skip reviews'));
    await outcomeIn(project, { outcome: 'no_eligible_evidence' });
    expect((await person.project('@me').get('/memories')).memories).toMatchObject([{ text: 'I work in UTC.' }]);
  });

  test('the schedule for user models retires their exact duplicates, and nothing else', async () => {
    const person = await api.issue({ person: 'tidy', globalRole: 'writer' });
    const [project, own] = [person.project(), person.project('@me')];
    await project.addAll(copiesOf(NOTES[0]));
    const turns = copiesOf('Yes').map((turn) => ({ ...turn, thread: 'talk' }));
    const [, copy] = await own.addAll([...copiesOf(NOTES[0]), `${NOTES[0]}.`, ...turns]);
    await eventually(async () => (await own.get(`/memories/${copy.id}`)).status === 'superseded');
    expect(await own.proposals('approved')).toMatchObject([
      { type: 'merge', reviewer: { name: 'duplicate-schedule' } },
    ]);
    expect([(await own.get('/stats')).active, (await project.get('/stats')).active]).toEqual([4, 2]);
  });
});
