import { Validator } from '@seriousme/openapi-schema-validator';
import { LIMITS, operations, routes, VERSION } from '#contracts';
import { takesBody } from '#contracts/client';
import { bodyLimitOf } from '../../services/mcp-gateway/http/body-limits.ts';
import { useSharedServer } from '../support/any-server.js';
import { behaviour, uniqueName } from '../support/api.js';
import { eventually } from '../support/processes.js';

const server = useSharedServer();
const { api } = server;
const send = (path, init, token = server.token) =>
  fetch(server.url + path, { ...init, headers: { authorization: `Bearer ${token}` } });

async function follow(project, token) {
  const response = await send(`/v1/projects/${project}/events`, {}, token);
  const stream = {
    text: '',
    events: () => [...stream.text.matchAll(/^data: (.*)\n/gm)].map(([, json]) => JSON.parse(json)),
  };
  stream.ended = (async () => {
    for await (const chunk of response.body) stream.text += Buffer.from(chunk).toString();
  })();
  return stream;
}

behaviour('the gateway', () => {
  describe('in its OpenAPI document', () => {
    const seen = {};
    let paths;

    beforeAll(async () => {
      const document = JSON.parse(await (await send('/openapi.json')).text());
      const validator = new Validator();
      seen.validation = await validator.validate(document);
      ({ paths } = validator.resolveRefs());
    });

    test('is valid', () => {
      expect(seen.validation).toEqual({ valid: true });
    });

    test('describes every route', () => {
      for (const [name, { method, path }] of Object.entries(routes))
        expect(paths[path][method.toLowerCase()].operationId).toBe(name);
    });

    test('says which fields a body requires', () => {
      const bodyOf = (path) =>
        paths[`/v1/projects/{project}${path}`].post.requestBody.content['application/json'].schema;
      expect(bodyOf('/memories').required).toEqual(['text']);
      expect(bodyOf('/memories/batch').properties.memories.items.required).toEqual(['text']);
    });
  });

  test('says what it can do', async () => {
    expect(await api.get('/v1/capabilities')).toMatchObject({
      version: VERSION,
      features: { semanticSearch: { available: true }, languageModel: { model: 'deepseek-flash' } },
    });
  });

  test('counts the operations that it serves', async () => {
    await api.get('/v1/capabilities');
    expect(await (await send('/metrics')).text()).toMatch(
      /memory_operation_seconds_count\{operation="capabilities",outcome="ok"\} [1-9]/,
    );
  });

  test.each([
    ['broken JSON', '/v1/projects/x/memories', '{"text":', 400, 'not valid JSON'],
    ['a list for a body', '/v1/projects/x/memories', '[]', 400, 'JSON object'],
    ['no body', '/v1/projects/x/memories', undefined, 400, 'text: is required'],
    [
      'deep nesting',
      '/v1/projects/x/memories',
      `{"text":"x","a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`,
      400,
      '32 levels',
    ],
    [
      'an ambiguous date',
      '/v1/projects/x/memories',
      '{"text":"x","occurredAt":"01/02/2024"}',
      400,
      'day first or month first',
    ],
    ['too many results', '/v1/projects/x/search', '{"query":"x","limit":201}', 400, '200'],
    ['a bad project name', '/v1/projects/a%20b/search', '{"query":"x"}', 400, 'cannot name a project'],
    ['a broken escape in the path', '/v1/projects/%ff/search', '{}', 400, 'not a valid'],
    ['an unknown route', '/v1/nothing', '{}', 404, '/openapi.json'],
  ])('answers %s with a problem', async (_, path, body, status, detail) => {
    const response = await send(path, { method: 'POST', body });
    expect(response.headers.get('content-type')).toContain('application/problem+json');
    expect(await response.json()).toMatchObject({ status, detail: expect.stringContaining(detail) });
  });

  const unknownFields = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, 0]));
  test.each([
    ['a search of 2 MB', '/v1/projects/x/search', { query: 'x', padding: 'x'.repeat(2 ** 21) }, 'this route may be'],
    ['a search with many unknown fields', '/v1/projects/x/search', { query: 'x', ...unknownFields(5000) }, 'values'],
    [
      'a batch with a vast object',
      '/v1/projects/x/memories/batch',
      { memories: [], ...unknownFields(10_001) },
      'fields',
    ],
    ['a batch with a vast list', '/v1/projects/x/memories/batch', { list: Array(500_001).fill(0) }, '500000'],
    ['an MCP message with a vast list', '/mcp', { list: Array(400_000).fill(0) }, 'values'],
    ['a large body where none is needed', '/v1/sign-in-links', { padding: 'x'.repeat(2 ** 17) }, 'this route may be'],
  ])('refuses %s before parsing it', async (_, path, body, detail) => {
    // The body lacks its last brace, so a parser that got to see it would call it invalid.
    const response = await send(path, { method: 'POST', body: JSON.stringify(body).slice(0, -1) });
    expect(await response.json()).toMatchObject({ code: 'too_large', detail: expect.stringContaining(detail) });
  });

  test('takes a bulk load on no route that a reader may call', () => {
    const forReaders = Object.keys(routes).filter((name) => {
      const { role = 'reader', dryRunRole = role, globalRole = 'reader' } = operations[name].permission;
      return takesBody(routes[name].method) && dryRunRole === 'reader' && globalRole === 'reader';
    });
    expect(forReaders).toContain('search');
    expect(forReaders.filter((name) => bodyLimitOf(name).values > LIMITS.requestValues / 2)).toEqual([]);
  });

  test('does not read a large body for a route that the token may not call', async () => {
    const { issued } = await api.issue({ globalRole: 'reader' });
    const init = { method: 'POST', body: 'not JSON '.repeat(100_000) };
    expect((await send('/v1/projects/x/memories/batch', init, issued.token)).status).toBe(403);
  });

  describe('with bodies near their limits', () => {
    const seen = {};

    beforeAll(async () => {
      const escaped = (field, bytes) => `{"${field}":"a${'\\u002c'.repeat(bytes - 1)}"}`;
      const post = async (path, body) => (await send(`/v1/projects/${slug}${path}`, { method: 'POST', body })).status;
      const { slug } = api.project();
      seen.memoryStatus = await post('/memories', escaped('text', LIMITS.memoryBytes));
      seen.queryStatus = await post('/search', escaped('query', LIMITS.queryBytes));
      seen.punctuationStatus = await post('/search', JSON.stringify({ query: 'a\\", [{:'.repeat(5000) }));
    });

    test('takes the longest memory with every character escaped', () => {
      expect(seen.memoryStatus).toBe(201);
    });

    test('takes the longest query with every character escaped', () => {
      expect(seen.queryStatus).toBe(200);
    });

    test('does not count punctuation in a text as JSON values', () => {
      expect(seen.punctuationStatus).toBe(200);
    });
  });

  describe('in its stream of events', () => {
    const seen = {};
    let project, stream, id;

    beforeAll(async () => {
      project = api.project();
      const reader = await api.issue({ globalRole: 'reader' });
      stream = await follow(project.slug, reader.issued.token);
      await api.project().add('In another project');
      ({ id } = await project.add('Streamed words'));
      await project.delete(`/memories/${id}`);
      await project.post('/purge', { id });
      await eventually(() => stream.events().length >= 3);
      seen.events = stream.events();

      await api.delete(`/v1/tokens/${reader.issued.id}`);
      await project.add('After the revocation');
      await stream.ended;
    });

    test("sends the project's own events with their ids", () => {
      expect(seen.events).toMatchObject(
        ['memory.created', 'memory.deleted', 'memory.purged'].map((type) => ({
          type,
          project: project.slug,
          memoryIds: [id],
        })),
      );
    });

    test('sends no text', () => {
      expect(stream.text).not.toContain('Streamed');
    });

    test('sends nothing once the token is revoked', () => {
      expect(stream.events()).toHaveLength(3);
    });
  });
});

describe('members', () => {
  async function writerWithAgent(roles) {
    const project = api.project();
    await project.add('Here');
    const person = await api.issue({
      person: uniqueName(),
      ...(roles ?? { grants: [{ project: project.slug, role: 'writer' }] }),
    });
    const { token } = await person.post('/v1/tokens', {
      name: 'agent',
      kind: 'agent',
      grants: [{ project: project.slug, role: 'writer' }],
    });
    const mayWrite = async () => {
      const succeeds = async (as) =>
        (await as.project(project.slug).try('POST', '/memories', { text: 'a' })).status < 300;
      return { person: await succeeds(person), agent: await succeeds(api.as(token)) };
    };
    const set = (change) => api.try('POST', '/v1/members/roles', { person: person.issued.person, ...change });
    return { project, person, mayWrite, set };
  }

  describe('a change of role in a project', () => {
    const seen = {};

    beforeAll(async () => {
      const { project, mayWrite, set } = await writerWithAgent();
      await set({ inProject: project.slug, role: 'reader' });
      seen.lowered = await mayWrite();
      await set({ inProject: project.slug, role: 'writer' });
      seen.raised = await mayWrite();
    });

    test("lowers the person's tokens and their agents' at once", () => {
      expect(seen.lowered).toEqual({ person: false, agent: false });
    });

    test("raises only the person's own tokens", () => {
      expect(seen.raised).toEqual({ person: true, agent: false });
    });
  });

  describe('a role in all projects', () => {
    const seen = {};

    beforeAll(async () => {
      const { project, mayWrite, set } = await writerWithAgent({ globalRole: 'writer' });
      seen.status = (await set({ inProject: project.slug, role: 'reader' })).status;
      await set({ role: 'reader' });
      seen.lowered = await mayWrite();
    });

    test('cannot be undercut in one project', () => {
      expect(seen.status).toBe(409);
    });

    test('lowers an agent that has one project too', () => {
      expect(seen.lowered).toEqual({ person: false, agent: false });
    });
  });

  test('the owner cannot be removed', async () => {
    const admin = await api.issue({ person: uniqueName(), globalRole: 'admin' });
    expect(await admin.try('DELETE', '/v1/members/owner')).toMatchObject({
      status: 409,
      body: { detail: expect.stringContaining('admin token') },
    });
  });

  test('a token shows when it was last used', async () => {
    const { issued, get } = await api.issue({ person: uniqueName(), globalRole: 'reader' });
    expect(issued.lastUsedAt).toBeNull();
    await get('/v1/me');
    await eventually(async () => (await api.get('/v1/tokens')).tokens.find(({ id }) => id === issued.id).lastUsedAt);
  });
});
