import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];

async function importing(content) {
  const project = api.project();
  const memory = cliFor(server, { MEMORY_PROJECT: project.slug });
  writeFiles(memory.cwd, { file: content });
  const { code, stdout, stderr } = await memory(['import', 'file', '--json']);
  return { project, memory, code, stderr, reply: JSON.parse(stdout), stored: (await project.get('/export')).memories };
}

const withoutProject = (exported) =>
  JSON.parse(JSON.stringify(exported, (key, value) => (key === 'project' ? undefined : value)));

const COPILOT = [
  {
    id: 'm_20241213T150000000Z_abc123',
    text: 'Prefer café au lait',
    tags: ['Pref'],
    keywords: ['x'],
    createdAt: '2024-12-13T15:00:00.000Z',
    updatedAt: '2024-12-14T15:00:00.000Z',
    deletedAt: null,
  },
  {
    id: 'm_20241213T160000000Z_def456',
    text: 'Gone',
    tags: [],
    createdAt: '2024-12-13T16:00:00.000Z',
    deletedAt: '2024-12-15T00:00:00.000Z',
  },
  { id: 7, text: 'Bare', createdAt: 1734102000000 },
];

behaviour('export and import', () => {
  describe.each(['json', 'jsonl'])('an export as %s', (format) => {
    let source, a, b, c, d, stdout, memory, project, reply, stored;

    beforeAll(async () => {
      source = api.project();
      const agent = (
        await api.issue({
          kind: 'agent',
          name: 'bot',
          person: 'colleague',
          grants: [{ project: source.slug, role: 'writer' }],
        })
      ).project(source.slug);
      const full = {
        tags: ['a'],
        type: 'decision',
        summary: 'Title',
        importance: 5,
        confidence: 0.7,
        thread: 't',
        speaker: 's',
        externalId: 'e',
        occurredAt: '2020-02-02',
        sources: [{ path: 'a.ts', startLine: 1 }],
      };
      [a, b, c, d] = await agent.addAll([{ text: 'Line\r\n"two" 😀', ...full }, 'Deleted', 'Superseded', 'Stale']);
      await source.patch(`/memories/${a.id}`, { text: 'Edited' });
      await source.delete(`/memories/${b.id}`);
      await source.post('/relations', { type: 'supersedes', fromId: a.id, toId: c.id });
      await source.patch(`/memories/${d.id}`, { staleReason: 'moved' });

      ({ stdout } = await cliFor(server)(['export', '--project', source.slug, '--format', format]));
      ({ memory, project, reply, stored } = await importing(stdout));
    });

    test('gives another project the same memories', async () => {
      expect(reply).toEqual({ imported: 4, skipped: 0 });
      expect(withoutProject(stored)).toEqual(withoutProject((await source.get('/export')).memories));
    });

    test("carries each memory's earlier versions", async () => {
      expect(await project.texts('line', { mode: 'lexical', asOf: a.updatedAt })).toEqual([a.text]);
    });

    test('adds nothing when it is imported again', async () => {
      expect(await memory.json(['import', '-'], { input: stdout })).toEqual({ imported: 0, skipped: 4 });
    });
  });

  test("only an admin's import keeps other people's names", async () => {
    const project = api.project();
    const writer = await api.issue({ person: 'colleague', grants: [{ project: project.slug, role: 'writer' }] });
    await writer
      .project(project.slug)
      .post('/import', { memories: [{ text: 'Forged', author: { kind: 'person', name: 'owner' } }] });
    expect((await project.get('/memories')).memories).toMatchObject([
      { author: { name: 'colleague' }, changedBy: { name: 'colleague' } },
    ]);
  });

  const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`;
  test.each([
    ['an array', JSON.stringify(COPILOT)],
    ['a wrapper', JSON.stringify({ description: 'd', usage: ['u'], records: COPILOT })],
    ['JSON Lines with blank rows', COPILOT.map((record) => JSON.stringify(record)).join('\n\n')],
    ['an array saved on Windows', windows(JSON.stringify(COPILOT, null, 2))],
    ['a wrapper saved on Windows', windows(JSON.stringify({ records: COPILOT }, null, 2))],
    ['JSON Lines saved on Windows', windows(COPILOT.map((record) => JSON.stringify(record)).join('\n'))],
  ])('Copilot Memory Store records keep their ids, from %s', async (_, content) => {
    const { reply, stored } = await importing(content);
    expect(reply).toEqual({ imported: 3, skipped: 0 });
    expect(stored).toMatchObject([
      {
        id: COPILOT[0].id,
        text: 'Prefer café au lait',
        tags: ['pref'],
        status: 'active',
        createdAt: COPILOT[0].createdAt,
        updatedAt: COPILOT[0].updatedAt,
      },
      { id: COPILOT[1].id, status: 'deleted', deletedAt: COPILOT[1].deletedAt },
      { id: '7', createdAt: '2024-12-13T15:00:00.000Z' },
    ]);
  });

  test('a record whose id belongs to another text is refused with an error', async () => {
    const { reply } = await importing('{"id":1,"text":"One"}\n{"id":1,"text":"One"}\n{"id":1,"text":"Other"}');
    expect(reply).toMatchObject({
      imported: 1,
      errors: [{ place: 'line 3', message: expect.stringContaining('another text') }],
    });
  });

  test('an import skips only its bad lines, and names them', async () => {
    const { code, reply, stored } = await importing(
      '{"text":"One"}\n{"text":\n{"Text":"Two","TAGS":"a, b","importance":"4"}\n{"text":"x","createdAt":"01/02/2024"}\n',
    );
    expect(code).toBe(2);
    expect(reply).toMatchObject({
      imported: 2,
      skipped: 2,
      errors: [{ place: 'line 2' }, { place: 'line 4', message: expect.stringContaining('day first') }],
    });
    expect(stored).toMatchObject([{ text: 'One' }, { text: 'Two', tags: ['a', 'b'], importance: 4 }]);
  });

  test.each([
    ['[{"text":"One"},{"text":"Tw', 'after record 1 (it ends too early)', 1],
    [Buffer.from('[{"text":"caf\xe9"}]', 'latin1'), 'not UTF-8', 0],
  ])('the import of a damaged file says what is wrong (%#)', async (content, message, kept) => {
    const { code, stderr, stored } = await importing(content);
    expect(code).toBe(2);
    expect(stored).toHaveLength(kept);
    expect(stderr).toContain(message);
  });
});

behaviour('ingest', () => {
  const GUIDE =
    '# Guide\n\nWelcome aboard.\n\n## Releasing\n\nTag the commit, then push the tag.\n\n```sh\n# not a heading\n```\n\n## Testing\n\nRun the suite twice.\n';

  describe('of a repository whose documents change', () => {
    const seen = {};
    let name, project, releasing;

    beforeAll(async () => {
      name = uniqueName();
      const files = {
        'docs/guide.md': GUIDE,
        'AGENTS.md': '\ufeff# Rules\r\n\r\nNever edit generated files.\r\n',
        'docs/adr/0001-queue.md': '# Queue\n\nWe use NATS.\n',
        '.gitignore': 'ignored.md',
        'ignored.md': 'Not this',
        '.github/ISSUE_TEMPLATE/bug.md': 'Describe the bug.',
      };
      const root = await createRepository({
        remote: `https://example.com/acme/${name}`,
        files,
        message: 'Adopt NATS for the queue\n\nKafka was too heavy.\n\nSigned-off-by: Tester',
      });
      const memory = cliFor(server, {}, join(root, 'docs'));
      project = api.project(name);
      const ingest = () => memory.json(['ingest']);
      const sectionOf = async (query) => (await project.search(query, { mode: 'lexical' })).results[0];

      seen.firstIngest = await ingest();
      releasing = await sectionOf('push the tag');
      seen.rules = await sectionOf('generated files');
      seen.decisions = (await project.get('/memories?type=decision')).memories;
      seen.commit = await sectionOf('Kafka');
      seen.secondIngest = await ingest();

      writeFiles(root, {
        'docs/guide.md': GUIDE.replace('aboard.', 'aboard.\nRead on.').replace(/## Testing[^]*/, ''),
      });
      rmSync(join(root, 'AGENTS.md'));
      await git(root, 'commit', '-q', '--amend', '-a', '--no-edit');
      seen.afterChange = await ingest();
      seen.movedSection = await sectionOf('push the tag');
      seen.removedSection = await sectionOf('generated files');

      writeFiles(root, { 'docs/guide.md': GUIDE });
      seen.onePath = await memory.json(['ingest', 'guide.md']);
    });

    test('reads the documents and commits that git does not ignore', () => {
      expect(seen.firstIngest).toMatchObject({ project: name, files: 3, sections: 5, commits: 1, added: 6 });
    });

    test("cites a section's file and lines", () => {
      expect(releasing).toMatchObject({
        summary: 'Guide › Releasing',
        sources: [{ path: 'docs/guide.md', startLine: 5, endLine: 11 }],
      });
    });

    test('gives instructions and decision records their types', () => {
      expect(seen.rules).toMatchObject({
        type: 'convention',
        text: '# Rules\n\nNever edit generated files.',
      });
      expect(seen.decisions).toHaveLength(1);
    });

    test("keeps a commit's message without its trailers", () => {
      expect(seen.commit).toMatchObject({
        text: 'Adopt NATS for the queue\n\nKafka was too heavy.',
        sources: [{ kind: 'commit' }],
      });
    });

    test('changes nothing the second time', () => {
      expect(seen.secondIngest).toMatchObject({ added: 0, updated: 0, unchanged: 6, retired: 0 });
    });

    test('updates a section that has moved', () => {
      expect(seen.afterChange).toMatchObject({ added: 0, updated: 3, retired: 2 });
      expect(seen.movedSection).toMatchObject({
        id: releasing.id,
        sources: [{ startLine: 6, endLine: 12 }],
      });
    });

    test('retires the sections of a file that was removed', () => {
      expect(seen.removedSection).toBeUndefined();
    });

    test('reads only the path that it is given', async () => {
      expect(seen.onePath).toMatchObject({ files: 1, added: 0, updated: 3, retired: 0 });
      expect(await project.get('/stats')).toMatchObject({ total: 6, active: 5 });
    });
  });

  test('treats AGENTS.md as a convention, but docs/agents.md as documentation', async () => {
    const project = api.project();
    const root = await createRepository({ files: { 'docs/agents.md': 'They poll.', 'AGENTS.md': 'Run the tests.' } });
    await cliFor(server, { MEMORY_PROJECT: project.slug }, root).json(['ingest', '--commits', '0']);
    const { memories } = await project.get('/memories');
    expect(Object.fromEntries(memories.map(({ text, type }) => [text, type]))).toEqual({
      'They poll.': 'documentation',
      'Run the tests.': 'convention',
    });
  });

  test('drops the body of a commit from a dependency bot, but not from a coding agent', async () => {
    const project = api.project();
    const root = await createRepository({ files: { 'a.txt': '' } });
    for (const bot of ['dependabot', 'coder']) {
      const author = `--author=${bot}[bot] <bot@example.com>`;
      await git(root, 'commit', '-q', '--allow-empty', author, '-m', `Bump what ${bot} found\n\nNotes`);
    }
    await cliFor(server, { MEMORY_PROJECT: project.slug }, root).json(['ingest']);
    expect((await project.get('/memories')).memories.map(({ text }) => text).sort()).toEqual([
      'Bump what coder found\n\nNotes',
      'Bump what dependabot found',
    ]);
  });

  describe('after a first ingest', () => {
    const seen = {};
    let memory;

    beforeAll(async () => {
      const project = api.project();
      const notes = '## Note\n\nFirst.\n\n## Note\n\nSecond.\n';
      const root = await createRepository({
        files: { 'notes.md': notes, 'docs/license-server.md': 'Port 27000' },
        message: 'Write the first notes',
      });
      memory = cliFor(server, { MEMORY_PROJECT: project.slug }, root);
      const active = async () =>
        (await project.get('/memories')).memories.map(({ text }) => text.replace('## Note\n\n', '')).sort();
      await memory.json(['ingest']);
      await project.delete(
        `/memories/${(await project.search('first note', { mode: 'lexical', tags: ['docs'] })).results[0].id}`,
      );

      writeFiles(root, { 'notes.md': `## Note\n\nNew.\n\n${notes}` });
      await git(root, 'remote', 'add', 'origin', `https://example.com/${project.slug}`);
      await memory.json(['ingest']);
      seen.active = await active();

      seen.withExclusion = await memory.json(['ingest', '--exclude', 'docs']);
      await git(root, 'sparse-checkout', 'set', '--cone', 'src');
    });

    test('keeps track of sections through a repeated heading and a new remote', () => {
      expect(seen.active).toEqual(['New.', 'Port 27000', 'Second.', 'Write the first notes']);
    });

    test('retires nothing that --exclude leaves out', () => {
      expect(seen.withExclusion).toMatchObject({ files: 1, retired: 0 });
    });

    test('retires nothing that a sparse checkout leaves out', async () => {
      expect(await memory.json(['ingest'])).toMatchObject({ files: 1, retired: 0 });
    });
  });

  test('leaves alone the memories that a person has changed or whose file is unreadable', async () => {
    const project = api.project();
    const memory = cliFor(server, { MEMORY_PROJECT: project.slug });
    writeFiles(memory.cwd, { 'guide.md': GUIDE, 'other.md': 'Some notes' });
    await memory.json(['ingest']);
    const [, testing, releasing] = (await project.get('/memories')).memories;
    await project.delete(`/memories/${testing.id}`);
    await project.patch(`/memories/${releasing.id}`, { text: 'My own words' });

    writeFiles(memory.cwd, { 'guide.md': `\n${GUIDE}`, 'other.md': Buffer.from('caf\xe9', 'latin1') });
    for (let round = 0; round < 2; round++) expect((await memory(['ingest'])).stderr).toContain('other.md: not UTF-8');
    expect((await project.get('/memories')).memories.map(({ text }) => text)).toEqual([
      'Some notes',
      'My own words',
      '# Guide\n\nWelcome aboard.',
    ]);
  });
});
