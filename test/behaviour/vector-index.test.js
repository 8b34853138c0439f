// Every vector index must pass these tests. A cluster uses Qdrant if QDRANT_URL is set, and otherwise pgvector.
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
  describe('in one of two projects', () => {
    let project, other, notes, found;

    beforeAll(async () => {
      [project, other] = [api.project(), api.project()];
      [notes] = await Promise.all([project.addAll(NOTES), other.add(QUESTION)]);
      await other.indexed();
      found = await nearest(project);
    });

    test('finds by meaning in that project alone', () => {
      expect(found[0]).toEqual(notes[0].id);
      expect(found.filter((id) => !notes.some((note) => note.id === id))).toEqual([]);
    });

    test('scores by the true cosine', async () => {
      const [best] = (await project.search(NOTES[1], { mode: 'semantic', explain: true })).results;
      expect(best.explain.semantic.score).toBeCloseTo(1, 1);
    });

    test('reports that it is available', async () => {
      expect((await api.get('/v1/embeddings')).index).toMatchObject({ kind, available: true });
    });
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

  describe('for a memory that changes', () => {
    const seen = {};
    let project, id, asOf;

    beforeAll(async () => {
      project = api.project();
      ({ id, updatedAt: asOf } = await project.add(NOTES[0]));
      await project.indexed();
      await project.patch(`/memories/${id}`, { tags: ['ledger'] });
      seen.byNewTag = await nearest(project, { tags: ['ledger'] });
      seen.byNewTagBefore = await nearest(project, { tags: ['ledger'], asOf });
      await project.delete(`/memories/${id}`);
      seen.deleted = await nearest(project);
      seen.beforeDeletion = await nearest(project, { asOf });
      await project.post(`/memories/${id}/restore`, {});
      seen.restored = await nearest(project);
      await project.post('/purge', { id });
    });

    test('follows an edit from its time on', () => {
      expect(seen.byNewTag).toEqual([id]);
      expect(seen.byNewTagBefore).toEqual([]);
    });

    test('follows a deletion from its time on', () => {
      expect(seen.deleted).toEqual([]);
      expect(seen.beforeDeletion).toEqual([id]);
    });

    test('follows a restore', () => {
      expect(seen.restored).toEqual([id]);
    });

    test('forgets even the past after a purge', async () => {
      expect(await nearest(project)).toEqual([]);
      expect(await nearest(project, { asOf })).toEqual([]);
    });
  });

  test('gives the same answers while it is rebuilt from Postgres', async () => {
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
    describe("in Qdrant's own API", () => {
      const seen = {};
      let project, word, points;

      beforeAll(async () => {
        [project, word] = [api.project(), uniqueName('quokka')];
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
        seen.collection = await ask('');
        points = async () =>
          (
            await ask('/points/scroll', {
              filter: { must: [{ key: 'occurredAt', range: { gte: occurredAt, lte: occurredAt } }] },
            })
          ).points;
        seen.points = await points();
        seen.payloads = JSON.stringify(await points());
      });

      test('has a quantised collection with a tenant index', () => {
        expect(seen.collection).toMatchObject({
          config: { quantization_config: { scalar: { type: 'int8' } } },
          payload_schema: { project: { params: { is_tenant: true } } },
        });
      });

      test('holds no words of a memory', () => {
        expect(seen.points).toHaveLength(1);
        expect(seen.payloads).not.toMatch(new RegExp(`quokka|${project.slug}`));
      });

      test("erases a project's points with the project", async () => {
        await project.delete(`?confirm=${project.slug}`);
        await eventually(async () => (await points()).length === 0);
      });
    });
});
