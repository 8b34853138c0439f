import { apiOf, behaviour, NOTES } from '../support/api.js';
import { deploy, IN_TWO } from '../support/deployment.js';
import { startModelEndpoint } from '../support/model-endpoint.js';
import { eventually } from '../support/processes.js';
import { embeddingAt, planDream } from '../support/restarts.js';
import { cliFor } from '../support/shell.js';

behaviour('across restarts', () => {
  let deployment, api, endpoint;
  beforeAll(async () => {
    [deployment, endpoint] = await Promise.all([deploy(globalThis.MODE, {}, IN_TWO), startModelEndpoint()]);
    api = apiOf(deployment);
  });
  afterAll(() => Promise.all([deployment.remove(), endpoint.stop()]));

  test('SIGKILL under concurrent writes loses nothing that was acknowledged', async () => {
    const project = api.project();
    const acknowledged = [];
    const checkDream = await planDream(api);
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

  test('searches stay exact while the store moves to another embedding model of the same size', async () => {
    const project = api.project();
    await project.addAll(NOTES);
    await project.indexed();
    const isExact = async () => {
      const { mode, results } = await project.search(NOTES[4], { mode: 'semantic', explain: true });
      expect(mode).toBe('semantic');
      expect(results[0].text).toEqual(NOTES[4]);
      expect(results[0].explain.semantic.score).toBeCloseTo(1);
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
    await deployment.restart(embeddingAt(endpoint, 'first-model'));
    await eventually(async () => (await project.get('/status')).indexing.model.state === 'ready');
    await movedTo('first-model');

    const moving = cliFor(deployment).json(['embeddings', 'reindex', '--model', 'second-model']);
    const { id } = await project.add('Written during the move');
    await movedTo('second-model');
    expect(await moving).toMatchObject({ serving: { model: { name: 'second-model' } }, next: null });
    await project.indexed();
    expect((await project.search('during the move', { mode: 'semantic' })).results[0].id).toBe(id);

    // Giving only the model's name keeps its options, which is how a move is called off.
    await api.post('/v1/embeddings/reindex', { model: 'second-model', queryPrefix: 'query: ' });
    await api.post('/v1/embeddings/reindex', { model: 'second-model' });
    await project.search('a quokka', { mode: 'semantic' });
    expect(endpoint.requests.flatMap(({ body }) => body.input)).toContain('query: a quokka');
  });
});
