import { apiOf, behaviour, NOTES } from '../support/api.js';

const api = apiOf();

async function projectWith(items) {
  const project = api.project();
  const memories = await project.addAll(items);
  await project.indexed();
  return Object.assign(project, { memories });
}

behaviour('a large project', () => {
  test('takes a batch larger than one message of the bus, and pages it back in order', async () => {
    const project = api.project();
    const texts = Array.from({ length: 1000 }, (_, index) => `Entry ${index} ${'='.repeat(1500)}`);
    await project.patch('', {});
    expect((await project.addAll(texts)).map(({ text }) => text)).toEqual(texts);
    const first = await project.get('/memories?limit=900');
    const second = await project.get(`/memories?limit=900&cursor=${first.nextCursor}`);
    expect([...first.memories, ...second.memories].map(({ text }) => text)).toEqual(texts.toReversed());
    expect(second.nextCursor).toBeNull();
    expect(
      (await project.try('POST', '/memories/batch', { memories: [...texts, 'x'].map(() => ({ text: 'x' })) })).body
        .detail,
    ).toContain('1000');
    await project.delete(`?confirm=${project.slug}`);
  });

  test('in a project too large to scan, meaning finds what was just added, and the survivors of a purge', async () => {
    const crowd = Array.from({ length: 850 }, (_, index) => ({ text: `Ledger database ${index}`, tags: ['crowd'] }));
    const project = await projectWith([...crowd, NOTES[0]]);
    const search = (query) => project.texts(query, { mode: 'semantic' });
    expect((await search('Ledger database 700'))[0]).toBe('Ledger database 700');
    await project.add(NOTES[5]);
    await project.indexed();
    expect((await search('renewing certificates'))[0]).toBe(NOTES[5]);
    await project.post('/purge', { tag: 'crowd' });
    // Qdrant hears of it a moment later.
    if (process.env.QDRANT_URL) await project.indexed();
    expect((await search('ledger database')).filter((text) => text !== NOTES[5])).toEqual([NOTES[0]]);
  });
});
