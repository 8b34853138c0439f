import { apiOf, behaviour, NOTES } from '../support/api.js';

const api = apiOf();

async function projectWith(items) {
  const project = api.project();
  const memories = await project.addAll(items);
  await project.indexed();
  return Object.assign(project, { memories });
}

behaviour('a large project', () => {
  describe('that is given a batch larger than one message of the bus', () => {
    const seen = {};
    let texts, first, second;

    beforeAll(async () => {
      const project = api.project();
      texts = Array.from({ length: 1000 }, (_, index) => `Entry ${index} ${'='.repeat(1500)}`);
      await project.patch('', {});
      seen.stored = (await project.addAll(texts)).map(({ text }) => text);
      first = await project.get('/memories?limit=900');
      second = await project.get(`/memories?limit=900&cursor=${first.nextCursor}`);
      seen.refusal = (
        await project.try('POST', '/memories/batch', { memories: [...texts, 'x'].map(() => ({ text: 'x' })) })
      ).body.detail;
      await project.delete(`?confirm=${project.slug}`);
    });

    test('stores all of it', () => {
      expect(seen.stored).toEqual(texts);
    });

    test('pages it back in order', () => {
      expect([...first.memories, ...second.memories].map(({ text }) => text)).toEqual(texts.toReversed());
      expect(second.nextCursor).toBeNull();
    });

    test('refuses a batch of more than 1,000 memories', () => {
      expect(seen.refusal).toContain('1000');
    });
  });

  describe('that is too large to scan', () => {
    const seen = {};
    let search;

    beforeAll(async () => {
      const crowd = Array.from({ length: 850 }, (_, index) => ({ text: `Ledger database ${index}`, tags: ['crowd'] }));
      const project = await projectWith([...crowd, NOTES[0]]);
      search = (query) => project.texts(query, { mode: 'semantic' });
      seen.oldMatch = (await search('Ledger database 700'))[0];
      await project.add(NOTES[5]);
      await project.indexed();
      seen.newMatch = (await search('renewing certificates'))[0];
      await project.post('/purge', { tag: 'crowd' });
      // Qdrant learns of a purge a moment after it commits.
      if (process.env.QDRANT_URL) await project.indexed();
    });

    test('finds a memory by meaning', () => {
      expect(seen.oldMatch).toBe('Ledger database 700');
    });

    test('finds by meaning a memory that was just added', () => {
      expect(seen.newMatch).toBe(NOTES[5]);
    });

    test('finds by meaning the memories that survive a purge', async () => {
      expect((await search('ledger database')).filter((text) => text !== NOTES[5])).toEqual([NOTES[0]]);
    });
  });
});
