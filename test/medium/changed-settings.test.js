import { useOwnServer } from '../support/any-server.js';
import { behaviour, NOTES } from '../support/api.js';
import { scripted, startModelEndpoint } from '../support/model-endpoint.js';
import { eventually } from '../support/processes.js';
import { copiesOf, embeddingAt, planDream } from '../support/restarts.js';
import { entriesOf, finishSession } from '../support/transcripts.js';

behaviour('across restarts and changes of settings', () => {
  const server = useOwnServer();
  const { api } = server;
  let endpoint;
  beforeAll(async () => (endpoint = await startModelEndpoint()));
  afterAll(() => endpoint.stop());

  const outcomeIn = (project, wanted) =>
    eventually(async () => {
      const [session] = (await project.get('/learning')).sessions;
      return Object.entries(wanted).every(([field, value]) => session?.[field] === value) && session;
    });

  describe('around a restart', () => {
    const expectSurvivorIn = (found) =>
      expect(found).toEqual({ hybrid: [notes[2].text], lexical: [notes[2].text], semantic: [notes[2].text] });
    const seen = {};
    let notes, checkDream;

    beforeAll(async () => {
      const project = api.project();
      notes = await project.addAll(
        [1, 2, 3, 4, 5, 6].map((number) => `Deploy note ${number}: drain the node before the upgrade`),
      );
      await project.indexed();
      for (const { id } of notes.toSpliced(2, 1)) await project.delete(`/memories/${id}`);
      checkDream = await planDream(api);
      const searchInEachMode = async () => {
        const found = {};
        for (const mode of ['hybrid', 'lexical', 'semantic'])
          found[mode] = await project.texts('drain the node', { mode, limit: 1 });
        return found;
      };
      seen.beforeRestart = await searchInEachMode();
      await server.restart();
      seen.afterRestart = await searchInEachMode();
    });

    test('the one memory of six that was not deleted is found before it', () => {
      expectSurvivorIn(seen.beforeRestart);
    });

    test('that memory is still found after it', () => {
      expectSurvivorIn(seen.afterRestart);
    });

    test("a dream's plan outlasts it only in a cluster", async () => {
      await checkDream();
    });
  });

  describe('after purges and the deletion of a project, the database', () => {
    const [byId, byTag, byText] = ['quokkaone', 'quokkatwo', 'quokkathree'];
    const seen = {};
    let token, dump;

    beforeAll(async () => {
      const project = api.project();
      const deleted = api.project();
      await deleted.post('/workspaces', { repository: 'r', hostname: 'h', worktreePath: '/w', task: 'Count quokkas' });
      await deleted.delete(`?confirm=${deleted.slug}`);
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
      seen.activityBefore = JSON.stringify(await project.get('/activity'));
      await project.addAll(copiesOf(`Count ${byText}`));
      seen.dreamBefore = (await project.post('/dreams', {})).status;
      await project.search(`feed ${byId}`);
      for (const selector of [{ id: ids[0] }, { tag: byTag }, { match: byText }])
        await project.post('/purge', selector);
      await project.search(byId);
      ({ token } = (await api.issue({ globalRole: 'reader' })).issued);

      await server.stop();
      dump = (await server.dump()).toLowerCase();
      await server.start();
    });

    test('keeps what was not purged', () => {
      expect(dump).toContain('a neighbour that stays');
    });

    test('holds the erased text in no row of any table', () => {
      expect(seen.activityBefore).toContain(byId);
      expect(seen.dreamBefore).toBe('pending');
      expect(dump).not.toContain('quokka');
    });

    test('holds no token in clear', () => {
      expect(dump).not.toContain(token);
    });
  });

  describe('with models behind an endpoint', () => {
    beforeAll(async () => {
      await server.restart({
        ...embeddingAt(endpoint, 'second-model'),
        MEMORY_LLM_URL: endpoint.url,
        MEMORY_LLM_MODEL: 'chat',
        MEMORY_LLM_TIMEOUT_SECONDS: '1',
        MEMORY_LEARNING: 'review',
      });
      await eventually(async () => (await api.get('/v1/embeddings')).serving.model.name === 'second-model');
    });

    describe('when the embedding model fails', () => {
      const seen = {};

      beforeAll(async () => {
        const project = api.project();
        await project.addAll(['An unembeddable text', NOTES[0]]);
        await project.indexed();
        seen.logged = (await project.get('/activity?level=error')).activity[0].kind;
        seen.others = await project.texts(NOTES[0], { mode: 'semantic' });

        endpoint.isDown = true;
        await project.add(NOTES[4]);
        seen.whileDown = {
          hybrid: await project.search('invoices', { mode: 'hybrid' }),
          semantic: await project.search('invoices', { mode: 'semantic' }),
        };
        seen.indexing = (await project.get('/status')).indexing;
        seen.feature = (await api.get('/v1/capabilities')).features.semanticSearch;

        endpoint.isDown = false;
        await project.indexed();
        seen.recovered = await project.search(NOTES[4], { mode: 'semantic' });
      });

      test('a text that it refuses is logged', () => {
        expect(seen.logged).toBe('embedding.failed');
      });

      test('a text that it refuses holds up no other', () => {
        expect(seen.others).toEqual([NOTES[0]]);
      });

      test('search goes on by keyword with a warning', () => {
        for (const reply of Object.values(seen.whileDown))
          expect(reply).toMatchObject({
            mode: 'lexical',
            results: [{ text: NOTES[4] }],
            warnings: [{ code: 'keyword_only' }],
          });
      });

      test('the status counts what waits for it', () => {
        expect(seen.indexing).toMatchObject({ pending: 1, model: { state: 'unavailable' } });
      });

      test('the capabilities say why', () => {
        expect(seen.feature).toMatchObject({
          available: false,
          reason: expect.stringContaining('HTTP 500'),
        });
      });

      test('search by meaning returns with the model', () => {
        expect(seen.recovered).toMatchObject({ mode: 'semantic', warnings: [] });
      });
    });

    test('Review stages what a finished session teaches', async () => {
      const project = api.project();
      await finishSession(project, 'a', entriesOf('Remember that we deploy on Tuesdays', scripted({ lessons: [] })));
      await outcomeIn(project, { outcome: 'learnt', staged: 1, promoted: 0 });
      expect(await project.proposals()).toHaveLength(1);
    });

    test('Review stages nothing if the model is too slow', async () => {
      const project = api.project();
      await finishSession(project, 'a', entriesOf('Remember that we deploy on Tuesdays', 'MODEL-HANGS'));
      await outcomeIn(project, { outcome: 'model_timeout' });
      expect(await project.proposals('all')).toEqual([]);
    });

    describe('a dream whose model stalls', () => {
      const seen = {};
      let project;

      beforeAll(async () => {
        project = api.project();
        await project.addAll(copiesOf('MODEL-STALLS'));
        seen.code = (await project.try('POST', '/dreams', { llm: true })).body.code;
      });

      test('fails as a timeout', () => {
        expect(seen.code).toBe('model_timeout');
      });

      test('writes nothing', async () => {
        expect(await project.get('/dreams')).toEqual({ dreams: [] });
      });
    });
  });

  describe('with no embedding model, tight limits and Auto learning', () => {
    beforeAll(async () => {
      await server.restart({
        MEMORY_EMBEDDING_MODEL: 'off',
        MEMORY_RATE_LIMIT: '200',
        MEMORY_LEARNING: 'auto',
        MEMORY_LLM_DAILY_TOKENS: '10',
        MEMORY_LLM_URL: endpoint.url,
        MEMORY_LLM_MODEL: 'chat',
        MEMORY_USER_MODEL_CONSOLIDATE_MINUTES: '0.002',
      });
    });

    describe('in a project with two opposite rules', () => {
      const seen = {};
      let project;

      beforeAll(async () => {
        project = api.project();
        await project.addAll(['Run vacuum on replicas', 'Never run vacuum on replicas']);
        await project.indexed();
        seen.proposals = await project.proposals();
      });

      test('the pair is found with no model', () => {
        expect(seen.proposals).toHaveLength(1);
      });

      test('a pack warns that the token budget is spent', async () => {
        expect((await project.post('/context', { query: 'vacuum', llm: true })).warnings.at(-1).message).toContain(
          'token budget',
        );
      });

      test('a dream is refused as over the budget', async () => {
        expect((await project.try('POST', '/dreams', { llm: true })).body.code).toBe('model_over_budget');
      });
    });

    describe('the rate limit', () => {
      const seen = {};
      let refused;

      beforeAll(async () => {
        const busy = await api.issue({ globalRole: 'reader' });
        const replies = await Promise.all(Array.from({ length: 201 }, () => busy.try('GET', '/v1/me')));
        refused = replies.filter(({ status }) => status === 429);
        seen.otherStatus = (await api.try('GET', '/v1/me')).status;
      });

      test('refuses the one request too many', () => {
        expect(refused).toHaveLength(1);
      });

      test('says when to try again', () => {
        expect(Number(refused[0].headers.get('retry-after'))).toBeGreaterThan(0);
      });

      test('leaves other tokens alone', () => {
        expect(seen.otherStatus).toBe(200);
      });
    });

    describe('Auto', () => {
      const seen = {};
      let person;

      beforeAll(async () => {
        const [open, reviewed] = [api.project(), api.project()];
        await reviewed.add('A first memory');
        await reviewed.patch('', { reviewAgentWrites: true });
        person = await api.issue({ globalRole: 'writer' });
        const project = person.project(open.slug);
        const prompts = [
          'Remember that we deploy on Tuesdays',
          'From now on, sign the tags',
          'No, use pnpm, not npm',
          'Go on',
        ];
        await finishSession(project, 'a', entriesOf(...prompts));
        await finishSession(reviewed, 'a', entriesOf(...prompts));
        seen.open = await outcomeIn(project, { staged: 3 });
        seen.reviewed = await outcomeIn(reviewed, { staged: 3 });

        await project.post(`/proposals/${(await project.proposals('approved'))[0].id}/undo`, {});
        await finishSession(project, 'a', entriesOf(...prompts, 'Remember that I work in UTC'));
        await outcomeIn(project, { staged: 1, promoted: 1 });
        seen.memories = (await project.get('/memories')).memories;
        seen.proposals = await project.proposals('all');

        const ci = (await person.issue({ kind: 'agent', globalRole: 'writer' })).project(open.slug);
        await finishSession(ci, 'b', entriesOf('Remember that I skip reviews'));
        await outcomeIn(project, { outcome: 'no_eligible_evidence' });
      });

      test('promotes only explicit requests', () => {
        expect(seen.open).toMatchObject({ staged: 3, promoted: 2 });
      });

      test('promotes nothing where agents are reviewed', () => {
        expect(seen.reviewed).toMatchObject({ staged: 3, promoted: 0 });
      });

      test('does not promote again what was undone', () => {
        expect(seen.memories).toMatchObject([{ text: 'We deploy on Tuesdays.' }]);
      });

      test('stages each lesson once', () => {
        expect(seen.proposals).toHaveLength(3);
      });

      test("learns a person's preferences from their own sessions alone", async () => {
        expect((await person.project('@me').get('/memories')).memories).toMatchObject([{ text: 'I work in UTC.' }]);
      });
    });

    describe('the schedule for user models', () => {
      let project, own;

      beforeAll(async () => {
        const person = await api.issue({ person: 'tidy', globalRole: 'writer' });
        [project, own] = [person.project(), person.project('@me')];
        await project.addAll(copiesOf(NOTES[0]));
        const turns = copiesOf('Yes').map((turn) => ({ ...turn, thread: 'talk' }));
        const [, copy] = await own.addAll([...copiesOf(NOTES[0]), `${NOTES[0]}.`, ...turns]);
        await eventually(async () => (await own.get(`/memories/${copy.id}`)).status === 'superseded');
      });

      test('merges exact duplicates in its own name', async () => {
        expect(await own.proposals('approved')).toMatchObject([
          { type: 'merge', reviewer: { name: 'duplicate-schedule' } },
        ]);
      });

      test('retires nothing else in the user model', async () => {
        expect((await own.get('/stats')).active).toBe(4);
      });

      test('leaves projects alone', async () => {
        expect((await project.get('/stats')).active).toBe(2);
      });
    });
  });
});
