import { documentMemories } from '#checkout/documents';
import { uniqueName } from '../support/api.js';
import { scripted, startModelEndpoint } from '../support/model-endpoint.js';
import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';
import { edit, entriesOf, reply } from '../support/transcripts.js';

const server = useServices({ model: true });
const { api } = server;

const OLD = 'Preview builds of the docs are deployed to Vercel';
const NEW = 'We moved off Vercel, docs previews are on Cloudflare Pages now';
const QUESTION = 'Where are preview builds deployed?';
const OTHERS = ['Invoices are rendered to PDF by the billing worker', 'Rotate the signing certificates each quarter'];

/** Makes a project with the earlier note, and with the later one unless `later` is false. */
async function team({ later = true } = {}) {
  const project = api.project();
  await project.addAll(OTHERS);
  const earlier = await project.add(OLD, { occurredAt: '2025-01-10', tags: ['decision'] });
  await project.indexed();
  const added = later && (await project.add(NEW, { occurredAt: '2025-06-20' }));
  await project.indexed();
  const agent = async () =>
    (await api.issue({ kind: 'agent', grants: [{ project: project.slug, role: 'writer' }] })).project(project.slug);
  const laterOfEarlier = async (options) =>
    (await project.search(QUESTION, options)).results
      .find(({ id }) => id === earlier.id)
      .later?.map(({ text }) => text);
  const statusOf = async ({ id }) => (await project.get(`/memories/${id}`)).status;
  return { project, earlier, later: added, agent, laterOfEarlier, statusOf };
}

describe('a writer', () => {
  test('is shown only the earlier note on the same subject', async () => {
    const { earlier, later } = await team();
    expect(later.nearest.map(({ id }) => id)).toEqual([earlier.id]);
  });

  test('retires the earlier note with the write', async () => {
    const { project, earlier, statusOf } = await team({ later: false });
    const written = await project.add(NEW, { supersedes: earlier.id });
    expect(written.retired).toMatchObject([{ id: earlier.id, summary: OLD }]);
    expect(await statusOf(earlier)).toBe('superseded');
  });

  test('stores nothing if the id to retire is mistyped', async () => {
    const { project } = await team({ later: false });
    expect((await project.try('POST', '/memories', { text: NEW, supersedes: 'm_nosuchmemory' })).status).toBe(404);
    expect(await project.texts('Cloudflare Pages')).not.toContain(NEW);
  });

  test('under review retires nothing until a person approves', async () => {
    const { project, earlier, agent, statusOf } = await team({ later: false });
    await project.patch('', { reviewAgentWrites: true });
    await (await agent()).add(NEW, { supersedes: earlier.id });
    expect(await statusOf(earlier)).toBe('active');
    await project.post(`/proposals/${(await project.proposals())[0].id}/approve`, {});
    expect(await statusOf(earlier)).toBe('superseded');
  });
});

describe('a later note on the same subject', () => {
  test('is attached to the earlier one in a search, which stays first', async () => {
    const { project } = await team();
    expect((await project.search(QUESTION)).results[0]).toMatchObject({ text: OLD, later: [{ text: NEW }] });
  });

  test('is attached though it was written a moment later', async () => {
    const project = api.project();
    await project.addAll([...OTHERS, OLD, NEW]);
    await project.indexed();
    expect((await project.search(QUESTION)).results[0]).toMatchObject({ text: OLD, later: [{ text: NEW }] });
  });

  test('is attached at a prompt', async () => {
    const { project } = await team();
    const { results } = await project.post('/suggestions', { query: QUESTION });
    expect(results[0]).toMatchObject({ text: OLD, later: [{ text: NEW }] });
  });

  test.each([
    ['a pack', '/context', 'text'],
    ['an answer', '/query', 'answer'],
  ])('is in %s, with both dates and no verdict', async (_, path, field) => {
    const { project } = await team();
    const text = (await project.post(path, { query: QUESTION }))[field];
    for (const part of [OLD, NEW, '2025-01-10', '2025-06-20', 'later, on the same subject'])
      expect(text).toContain(part);
    expect(text).not.toMatch(/outdated|supersede/);
  });

  test('is attached to a rule in the briefing', async () => {
    const { project } = await team({ later: false });
    await project.add('Releases are cut from the develop branch', { type: 'convention', occurredAt: '2025-01-10' });
    await project.add('The develop branch is gone, releases are cut from main', { occurredAt: '2025-06-20' });
    await project.indexed();
    expect((await project.get('/briefing')).rules[0].later[0].text).toContain('develop branch is gone');
  });

  test('is not hidden by a filter that only the earlier one passes', async () => {
    expect(await (await team()).laterOfEarlier({ tags: ['decision'] })).toEqual([NEW]);
  });

  test('goes first if it matches the query as well', async () => {
    const project = api.project();
    await project.add('CI uses Node 20');
    await project.add('CI now uses Node 24');
    await project.indexed();
    expect(await project.texts('Which Node does CI use?')).toEqual(['CI now uses Node 24', 'CI uses Node 20']);
  });

  test('is not attached once a person has called the two unrelated', async () => {
    const { project, earlier, later, laterOfEarlier } = await team();
    await project.post('/relations', { type: 'unrelated_to', fromId: later.id, toId: earlier.id });
    expect(await laterOfEarlier()).toBeUndefined();
  });

  test('is still attached if only an agent calls the two unrelated', async () => {
    const { earlier, later, agent, laterOfEarlier } = await team();
    await (await agent()).post('/relations', { type: 'unrelated_to', fromId: later.id, toId: earlier.id });
    expect(await laterOfEarlier()).toEqual([NEW]);
  });

  test('is not attached while it waits for review', async () => {
    const { project, agent, laterOfEarlier } = await team({ later: false });
    await project.patch('', { reviewAgentWrites: true });
    await (await agent()).add(NEW);
    expect(await laterOfEarlier()).toBeUndefined();
  });

  test('is not attached once it is deleted', async () => {
    const { project, later, laterOfEarlier } = await team();
    await project.delete(`/memories/${later.id}`);
    expect(await laterOfEarlier()).toBeUndefined();
  });

  describe("that is a session's note", () => {
    let project, earlier, laterOfEarlier, results;

    beforeAll(async () => {
      ({ project, earlier, laterOfEarlier } = await team({ later: false }));
      const grants = [{ project: project.slug, role: 'writer' }];
      const owner = (await api.issue({ person: uniqueName(), grants })).project(project.slug);
      const entries = entriesOf(
        'The preview builds of the docs on Vercel keep failing',
        reply('I will raise the build timeout on Vercel.'),
        'No, we moved off Vercel: docs previews are deployed to Cloudflare Pages',
        edit('docs/deploy.ts', 'deployToPages();'),
        reply('Preview builds of the docs are now deployed to Cloudflare Pages.'),
      ).map((entry) => ({ ...entry, at: new Date().toISOString() }));
      const upload = { agentCli: 'claude', agentSessionId: 'one', hostname: 'desk', from: 0, to: 5, entries };
      await owner.post('/sessions', { upload: { ...upload, finishedAt: new Date() } });
      await owner.indexed();
      ({ results } = await owner.search(QUESTION));
    });

    test('is attached for its owner', () => {
      expect(results.find(({ id }) => id === earlier.id).later[0].text).toContain('Cloudflare Pages');
    });

    test('is not attached for anybody else', async () => {
      expect(await laterOfEarlier()).toBeUndefined();
    });
  });
});

describe('a retired memory', () => {
  const SUCCESSOR = 'Everything is on Cloudflare Pages';

  test.each(['/search', '/suggestions'])('is replaced by its successor in %s', async (path) => {
    const { project, earlier } = await team({ later: false });
    await project.add(SUCCESSOR, { supersedes: earlier.id });
    await project.indexed();
    const { results } = await project.post(path, { query: QUESTION });
    expect(results[0]).toMatchObject({ text: SUCCESSOR, replaces: [earlier.id] });
    expect(results.map(({ text }) => text)).not.toContain(OLD);
  });

  test('leads to the end of a chain', async () => {
    const { project, earlier } = await team({ later: false });
    const second = await project.add(SUCCESSOR, { supersedes: earlier.id });
    await project.add('Netlify hosts it all', { supersedes: second.id });
    await project.indexed();
    expect((await project.texts(QUESTION))[0]).toBe('Netlify hosts it all');
  });

  test('leads nowhere if its successor was deleted', async () => {
    const { project, earlier } = await team({ later: false });
    await project.delete(`/memories/${(await project.add(SUCCESSOR, { supersedes: earlier.id })).id}`);
    expect((await project.post('/suggestions', { query: QUESTION })).results).toEqual([]);
  });
});

describe('a question', () => {
  const DOCUMENTS = {
    'README.md': `<div align="center"><img src="logo.png" alt="Teapot"></div>

[![License](https://img.example.com/license/teapot)](https://example.com/teapot/LICENSE)

Teapot is a small web framework.

## Documentation

The documentation of Teapot is on its site.

## License

Distributed under the MIT License.
`,
    'docs/MIGRATION.md': `# Migration guide

## v3 to v4

There are some breaking changes.

### Removed features

\`c.jsonT()\` is gone. Call \`c.json()\`.

### Static files

\`serveStatic\` needs a manifest.

## v2 to v3

Nothing breaks, and every application keeps working.
`,
  };
  const COMMITS = [
    'chore: bump upload-artifact to v5',
    'feat(cookie): cookie parsing improvements',
    'fix: trim cookies',
  ];
  const project = api.project('teapot');
  const ask = (query) => project.post('/query', { query });

  beforeAll(async () => {
    const repository = { remote: 'example.com/teapot' };
    const memories = [
      ...(await Promise.all(Object.entries(DOCUMENTS).map((file) => documentMemories(repository, ...file)))).flat(),
      ...COMMITS.map((text, index) => ({ text, externalId: `commit:example.com/teapot:${index}` })),
    ];
    await project.post('/ingest', { memories });
    await project.indexed();
  });

  test('that a section answers gets that section, though it names the project', async () => {
    expect(await ask('What license does Teapot use?')).toMatchObject({
      answer: expect.stringMatching(/^Distributed under the MIT License/),
      weakEvidence: false,
    });
  });

  test('that matches an introduction gets only that section and its subsections', async () => {
    const { answer } = await ask('How do I migrate from v3 to v4?');
    expect(answer).toMatch(/breaking changes[^]*c\.jsonT[^]*needs a manifest/);
    expect(answer).not.toContain('Nothing breaks');
  });

  test('that nothing answers gets the nearest memories, called so', async () => {
    expect(await ask('When will Teapot v5 be released?')).toMatchObject({
      answer: expect.stringMatching(/^Nothing remembered clearly answers this/),
      weakEvidence: true,
    });
  });

  test('that only shares a word with commit messages is declined', async () => {
    expect(await ask('best cookie recipe')).toMatchObject({ insufficientEvidence: true, citations: [] });
  });
});

describe('with a language model', () => {
  let endpoint;
  beforeAll(async () => {
    endpoint = await startModelEndpoint();
    await server.restart({ MEMORY_LLM_URL: endpoint.url, MEMORY_LLM_MODEL: 'chat' });
  });
  afterAll(() => endpoint.stop());

  describe('a note that it takes for replaced', () => {
    let project, earlier, statusOf, later;

    beforeAll(async () => {
      ({ project, earlier, statusOf } = await team({ later: false }));
      later = await project.add(`${NEW} ${scripted({ replaced: [earlier.id] })}`);
      await eventually(async () => (await project.proposals()).length > 0);
    });

    test('is proposed for retirement', async () => {
      expect(await project.proposals()).toMatchObject([{ action: { memoryId: earlier.id, supersededBy: later.id } }]);
    });

    test('stays active until that is approved', async () => {
      expect(await statusOf(earlier)).toBe('active');
    });
  });
});
