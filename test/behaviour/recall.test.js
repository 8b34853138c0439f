import { apiOf, behaviour, NOTES, shared, uniqueName } from '../support/api.js';

const api = apiOf();
const modelRequests = async () => (await fetch(`${shared.modelEndpoint}/requests`)).json();

behaviour('context packs and answers', () => {
  const project = api.project();
  const AUTH = [
    'Authentication uses short-lived JWT access tokens',
    'For authentication, short-lived JWT access tokens are used',
    'Authentication failures are logged by the gateway',
  ];
  let memories;
  beforeAll(async () => {
    memories = await project.addAll([
      ...AUTH,
      ...NOTES,
      {
        text: `Authentication handbook. ${'Each service checks its own audience claim. '.repeat(3)}${NOTES.join('. ').repeat(5)}`,
        occurredAt: '2024-01-01',
      },
    ]);
    await project.indexed();
  });

  test.each([0, 10, 60, 130, 200, 400, 5000])(
    'a pack with a budget of %i characters cites what fits in it',
    async (budget) => {
      const { text, memoryIds } = await project.post('/context', { query: 'authentication', budget });
      expect(text.length).toBeLessThanOrEqual(budget);
      expect(text.match(/(?<=^- \()m_\w+/gm) ?? []).toEqual(memoryIds);
      if (budget >= 60) expect(memoryIds).not.toHaveLength(0);
      else expect(memoryIds).toHaveLength(0);
    },
  );

  describe('a pack', () => {
    let text, memoryIds;

    beforeAll(async () => {
      ({ text, memoryIds } = await project.post('/context', {
        query: 'authentication with JWT tokens, and failures',
        budget: 1200,
      }));
    });

    test('leaves out a memory that repeats another', () => {
      expect(text.match(/JWT/g)).toHaveLength(1);
    });

    test('leaves out a memory that is irrelevant', () => {
      expect(memoryIds).toContain(memories[2].id);
      expect(memoryIds).not.toContain(memories[AUTH.length + 4].id);
    });
  });

  test('an answer quotes and cites its evidence without a language model', async () => {
    const marker = uniqueName();
    const answer = await project.post('/query', { query: `When do deploys go out? ${marker}` });
    expect(answer).toMatchObject({
      answer: `${NOTES[1]} [${memories[4].id}]`,
      citations: [{ memoryId: memories[4].id }],
      method: 'extractive',
    });
    expect(JSON.stringify(await modelRequests())).not.toContain(marker);
  });

  describe('with llm', () => {
    const seen = {};
    let own, id, sent;

    beforeAll(async () => {
      own = api.project();
      ({ id } = await own.add(NOTES[1]));
      await own.indexed();
      const query = `when do deploys go out from the release branch ${own.slug} DEMO_API_KEY=q8Zt1LmP0aX7vB3nK9dE`;
      seen.pack = await own.post('/context', { query, llm: true });
      seen.answer = await own.post('/query', { query, llm: true });
      sent = (await modelRequests()).filter((request) => JSON.stringify(request).includes(own.slug));
    });

    test('the model writes the pack and the answer', () => {
      expect(seen.pack).toMatchObject({
        method: 'llm',
        memoryIds: [id],
        text: expect.stringMatching(/^In short/),
        warnings: [],
      });
      expect(seen.answer).toMatchObject({
        method: 'llm',
        citations: [{ memoryId: id }],
      });
    });

    test('the request names the configured model and key', () => {
      expect(sent).toMatchObject(
        Array(2).fill({
          path: '/chat/completions',
          authorization: 'Bearer test-key',
          body: { model: 'deepseek-flash' },
        }),
      );
    });

    test('the model is sent no secret', () => {
      expect(JSON.stringify(sent)).not.toContain('q8Zt1');
    });

    test("the model's tokens are counted", async () => {
      expect((await own.get('/stats')).languageModelTokens).toBe(200);
    });
  });

  test.each(['broken', 'garbled', 'inventive'])('a %s model gives the plain pack, with a warning', async (kind) => {
    const query = `authentication tokens ${kind}`;
    const pack = await project.post('/context', { query, llm: true });
    expect(pack).toMatchObject({
      method: 'extractive',
      text: (await project.post('/context', { query })).text,
      warnings: [{ code: 'llm_fallback' }],
    });
    expect(pack.text).toContain('JWT');
  });

  describe('the activity log', () => {
    const seen = {};
    let activity;

    beforeAll(async () => {
      await project.post('/context', { query: 'authentication broken', llm: true });
      seen.lastError = (await project.get('/activity?level=error')).activity[0];
      ({ activity } = await project.get('/activity?limit=1000'));
    });

    test("holds a model's failure as an error", () => {
      expect(seen.lastError).toMatchObject({
        kind: 'llm.failed',
        message: expect.stringContaining('HTTP 500'),
      });
    });

    test('holds each query with who asked it', () => {
      expect(activity).toContainEqual(
        expect.objectContaining({ kind: 'context', query: 'authentication broken', actor: 'owner' }),
      );
    });

    test('holds the creation of the memories', () => {
      expect(activity.at(-1)).toMatchObject({ kind: 'memory.created', memoryIds: memories.map(({ id }) => id) });
    });

    test('can be read in pages', async () => {
      const first = await project.get('/activity?limit=2');
      expect((await project.get(`/activity?limit=2&cursor=${first.nextCursor}`)).activity).toEqual(
        activity.slice(2, 4),
      );
    });
  });

  test('a verbose model is cut to the budget', async () => {
    const { text, method, memoryIds } = await project.post('/context', {
      query: 'authentication verbose',
      budget: 300,
      llm: true,
    });
    expect(method).toBe('llm');
    expect(memoryIds).toHaveLength(1);
    expect(text.length).toBeLessThanOrEqual(300);
  });
});
