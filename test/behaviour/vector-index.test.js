// What any vector index must do. With QDRANT_URL set, the cluster's index is that Qdrant; otherwise it is pgvector.
import { apiOf, behaviour, NOTES, shared, uniqueName } from '../support/api.js';
import { eventually } from '../support/processes.js';
import { cliFor } from '../support/shell.js';

const { QDRANT_URL, QDRANT_API_KEY = '' } = process.env;
const kind = QDRANT_URL && globalThis.MODE === 'cluster' ? 'qdrant' : 'pgvector';
const api = apiOf();
const QUESTION = 'which database stores financial records';

async function nearest(project, options) {
  await project.indexed();
  const { mode, results } = await project.search(QUESTION, { mode: 'semantic', limit: 200, ...options });
  expect(mode).toBe('semantic');
  return results.map(({ id }) => id);
}

behaviour(`the vector index, ${kind}`, () => {
  test('finds by meaning, with the true cosine, in the named project alone', async () => {
    const [project, other] = [api.project(), api.project()];
    const [notes] = await Promise.all([project.addAll(NOTES), other.add(QUESTION)]);
    await other.indexed();
    const found = await nearest(project);
    expect([found[0], found.filter((id) => !notes.some((note) => note.id === id))]).toEqual([notes[0].id, []]);
    const [best] = (await project.search(NOTES[1], { mode: 'semantic', explain: true })).results;
    expect(best.explain.semantic.score).toBeCloseTo(1, 1);
    expect((await api.get('/v1/embeddings')).index).toMatchObject({ kind, available: true });
  });

  test('filters before it takes the nearest', async () => {
    const project = api.project();
    await project.addAll(Array.from({ length: 150 }, (_, index) => `Database ${index} stores financial records`));
    const [{ id }] = await project.addAll([
      { text: 'The ledger is kept in PostgreSQL', tags: ['Rare', 'both'], type: 'decision', occurredAt: '2001-02-03' },
      { text: 'Money is booked in SQL tables', tags: ['rare'] },
    ]);
    for (const filter of [
      { tags: ['RARE', 'both'] },
      { type: 'decision' },
      { since: '2001-02-03', until: '2001-02-03' },
    ])
      expect(await nearest(project, { ...filter, limit: 1 })).toEqual([id]);
    expect(await nearest(project, { tags: ['absent'] })).toEqual([]);
  });

  test('follows edits, deletions, restores and purges, and knows the past', async () => {
    const project = api.project();
    const { id, updatedAt: asOf } = await project.add(NOTES[0]);
    await project.indexed();
    await project.patch(`/memories/${id}`, { tags: ['ledger'] });
    expect([await nearest(project, { tags: ['ledger'] }), await nearest(project, { tags: ['ledger'], asOf })]).toEqual([
      [id],
      [],
    ]);
    await project.delete(`/memories/${id}`);
    expect([await nearest(project), await nearest(project, { asOf })]).toEqual([[], [id]]);
    await project.post(`/memories/${id}/restore`, {});
    expect(await nearest(project)).toEqual([id]);
    await project.post('/purge', { id });
    expect([await nearest(project), await nearest(project, { asOf })]).toEqual([[], []]);
  });

  test('is rebuilt from Postgres, and answers the same meanwhile', async () => {
    const project = api.project();
    await project.addAll(NOTES);
    const before = await nearest(project);
    await cliFor(shared[globalThis.MODE]).json(['embeddings', 'reindex', '--no-wait']);
    await eventually(async () => {
      expect((await project.search(QUESTION, { mode: 'semantic' })).results[0].id).toBe(before[0]);
      return (await project.get('/status')).indexing.pending === 0;
    });
    expect(await nearest(project)).toEqual(before);
  });

  if (kind === 'qdrant')
    test('has a quantised collection with a tenant index, holds no words, and erases with its project', async () => {
      const [project, word] = [api.project(), uniqueName('quokka')];
      const occurredAt = Date.UTC(1990, 0) + Math.floor(Math.random() * 1e9);
      await project.add(`Feed the ${word}`, { tags: [word], occurredAt: new Date(occurredAt) });
      await project.indexed();
      const url = `${QDRANT_URL}/collections/${(await api.get('/v1/embeddings')).index.collection}`;
      const headers = { 'api-key': QDRANT_API_KEY, 'content-type': 'application/json' };
      const ask = async (path, body) =>
        (
          await (
            await fetch(url + path, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) })
          ).json()
        ).result;
      expect(await ask('')).toMatchObject({
        config: { quantization_config: { scalar: { type: 'int8' } } },
        payload_schema: { project: { params: { is_tenant: true } } },
      });
      const points = async () =>
        (
          await ask('/points/scroll', {
            filter: { must: [{ key: 'occurredAt', range: { gte: occurredAt, lte: occurredAt } }] },
          })
        ).points;
      expect(await points()).toHaveLength(1);
      expect(JSON.stringify(await points())).not.toMatch(new RegExp(`quokka|${project.slug}`));
      await project.delete(`?confirm=${project.slug}`);
      await eventually(async () => (await points()).length === 0);
    });
});
