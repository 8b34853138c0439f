import { FoldLetters1798930002000 } from '../../services/memory/index/fold-letters.migration.ts';
import { useServices } from '../support/services.js';

const { api, sql } = useServices({ services: ['memory', 'mcp-gateway'] });
const textsOf = async (project) => (await project.get('/memories')).memories.map(({ text }) => text);
const importing = (project, memories, more) => project.post('/import', { memories, importId: 'one', ...more });

describe('an edited file', () => {
  async function exported() {
    const project = api.project();
    const { id, updatedAt } = await project.add('Deploy on Tuesdays', { tags: ['ops'] });
    const edit = (fields) =>
      importing(project, [{ id, updatedAt, text: 'Deploy on Tuesdays', tags: ['ops'], ...fields }]);
    return { project, id, edit, read: () => project.get(`/memories/${id}`) };
  }

  test('updates its memory at each edit', async () => {
    const { edit, read } = await exported();
    for (const text of ['Deploy on Mondays', 'Deploy on Sundays'])
      expect(await edit({ text })).toMatchObject({ updated: 1 });
    expect(await read()).toMatchObject({ text: 'Deploy on Sundays', version: 3, tags: ['ops'] });
  });

  test('is imported twice without harm', async () => {
    const { edit } = await exported();
    await edit({ text: 'Deploy on Mondays' });
    expect(await edit({ text: 'Deploy on Mondays' })).toEqual({ imported: 0, skipped: 1, errors: [] });
  });

  test('does not overwrite words that were changed since the export', async () => {
    const { project, id, edit, read } = await exported();
    await project.patch(`/memories/${id}`, { text: 'Deploy daily' });
    expect((await edit({ text: 'Deploy on Mondays' })).errors).toMatchObject([{ error: { code: 'conflict' } }]);
    expect((await read()).text).toBe('Deploy daily');
  });

  test('changes its own field beside a change that was made since', async () => {
    const { project, id, edit, read } = await exported();
    await project.patch(`/memories/${id}`, { text: 'Deploy daily' });
    await edit({ tags: ['release'] });
    expect(await read()).toMatchObject({ text: 'Deploy daily', tags: ['release'] });
  });
});

describe('a preview', () => {
  let project, reply;

  beforeAll(async () => {
    project = api.project();
    reply = await project.post('/import/preview', { memories: [{ text: 'a' }, { text: 'a' }, {}] });
  });

  test('counts what would be imported', () => {
    expect(reply).toMatchObject({ imported: 1, skipped: 2, errors: [{ index: 2 }] });
  });

  test('does not even make the project', async () => {
    expect(await sql('SELECT FROM memory.projects WHERE slug = $1', [project.slug])).toEqual([]);
  });
});

describe('taking an import back', () => {
  describe('that made one memory and changed another', () => {
    const seen = {};

    beforeAll(async () => {
      const project = api.project();
      const { id, updatedAt } = await project.add('Old words');
      const records = [
        { id, updatedAt, text: 'New words' },
        { id: 'own', text: 'Made' },
      ];
      await importing(project, records);
      seen.undone = await project.post('/import/undo', {});
      seen.texts = await textsOf(project);
      seen.again = await importing(project, records);
    });

    test('counts what it undid', () => {
      expect(seen.undone).toEqual({
        importId: 'one',
        removed: 1,
        reverted: 1,
        kept: [],
        remaining: 0,
      });
    });

    test('leaves the project as it was', () => {
      expect(seen.texts).toEqual(['Old words']);
    });

    test('lets the import be made again', () => {
      expect(seen.again).toMatchObject({ imported: 1, updated: 1 });
    });
  });

  test('keeps a memory that somebody has built on since', async () => {
    const project = api.project();
    const { id: toId } = await project.add('Earlier');
    await importing(project, [
      { id: 'edited', text: 'a' },
      { id: 'successor', text: 'b' },
    ]);
    await project.patch('/memories/edited', { text: 'c' });
    await project.post('/relations', { type: 'supersedes', fromId: 'successor', toId });
    expect((await project.post('/import/undo', {})).kept.sort()).toEqual(['edited', 'successor']);
  });

  test('is open only to the person who made it', async () => {
    const project = api.project();
    await importing(project, [{ text: 'a' }]);
    const other = await api.issue({ person: 'other', globalRole: 'writer' });
    expect((await other.project(project.slug).try('POST', '/import/undo', { importId: 'one' })).status).toBe(404);
  });
});

describe('a private import', () => {
  const NOTE = { text: 'The kettle is in the zanzibar room', tags: ['office'] };
  let project;
  beforeEach(() => importing((project = api.project()), [NOTE], { private: true }));

  test('is found by its owner alone', async () => {
    const other = (await api.issue({ person: 'other', globalRole: 'admin' })).project(project.slug);
    expect(await project.texts('zanzibar')).toEqual([NOTE.text]);
    expect(await other.texts('zanzibar')).toEqual([]);
    expect(JSON.stringify([await other.get('/export'), await other.get('/activity')])).not.toContain('kettle');
  });

  test('can be shared', async () => {
    const [{ id }] = (await project.get('/notes')).notes;
    await project.post(`/notes/${id}/share`, {});
    expect((await project.get('/memories')).memories).toMatchObject([NOTE]);
    expect((await project.get('/notes')).notes).toEqual([]);
  });

  test('can be taken back', async () => {
    await project.post('/import/undo', {});
    expect(await project.texts('zanzibar')).toEqual([]);
  });

  test('does not bring back what was purged', async () => {
    await project.post('/purge', { match: 'zanzibar' });
    expect(await importing(project, [NOTE], { private: true })).toMatchObject({ imported: 0, purged: 1 });
  });
});

test('a rule is told with the files that its globs match', async () => {
  const project = api.project();
  const sources = [{ path: '.cursor/rules/api.mdc', globs: ['src/api/**'] }];
  await project.post('/ingest', { memories: [{ text: 'Validate input', externalId: 'doc:a', sources }] });
  const toldAt = async (path) => (await project.post('/suggestions/files', { paths: [path] })).results.length;
  expect(await toldAt('src/api/v1/user.ts')).toBe(1);
  expect(await toldAt('src/ui.ts')).toBe(0);
});

test('a word that an earlier release indexed with its ł is still found', async () => {
  const project = api.project();
  await project.add('Hasło');
  await sql(`UPDATE memory.postings SET term = 'hasło' WHERE term = 'haslo'`);
  await new FoldLetters1798930002000().up({ query: sql });
  expect(await project.texts('haslo')).toEqual(['Hasło']);
  expect(await project.texts('hasło')).toEqual(['Hasło']);
});
