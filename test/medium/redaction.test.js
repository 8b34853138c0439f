import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['memory', 'agents', 'mcp-gateway'] });
const { api } = server;

const SECRET = 'k7<Rv9!mQz2#';
const text = `Staging runs with DB_PASSWORD="${SECRET}"`;
const place = { repository: 'example.com/acme/shop', hostname: 'laptop', worktreePath: '/shop' };
const adding = (words) => ({ action: { type: 'add', memory: { text: words } }, reason: 'It came up twice' });

async function underReview() {
  const project = api.project();
  const memory = await project.add('Staging has a database');
  await project.patch('', { reviewAgentWrites: true });
  const agent = await api.issue({ kind: 'agent', grants: [{ project: project.slug, role: 'writer' }] });
  return { project: agent.project(project.slug), token: agent.issued.token, memory };
}

const WRITES = {
  'a new memory': (project) => project.add(text),
  'a repeated memory': (project) => project.add(text).then(() => project.add(text)),
  'an edit': async (project) => project.patch(`/memories/${(await project.add('Staging')).id}`, { text }),
  'an import': (project) => project.post('/import', { memories: [{ text }] }),
  'an ingest': (project) => project.post('/ingest', { memories: [{ text, externalId: 'doc:a' }] }),
  'a proposal': (project) => project.post('/proposals', adding(text)),
  'an edit of a proposal': async (project) =>
    project.patch(`/proposals/${(await project.post('/proposals', adding('Staging'))).id}`, adding(text)),
  "a reviewer's note": async (project) =>
    project.post(`/proposals/${(await project.post('/proposals', adding('Staging'))).id}/reject`, { note: text }),
  "a workspace's task": (project) => project.post('/workspaces', { ...place, task: text }),
  "a workspace's summary": async (project) =>
    project.post(`/workspaces/${(await project.post('/workspaces', place)).id}/finish`, { summary: text }),
  'a new memory under review': async () => (await underReview()).project.add(text),
  async 'an edit under review'() {
    const { project, memory } = await underReview();
    return project.patch(`/memories/${memory.id}`, { text });
  },
};

test.each(Object.keys(WRITES))('the reply to %s counts the secrets that were removed', async (name) => {
  const reply = await WRITES[name](api.project());
  expect(reply.redactions).toBe(1);
  expect(JSON.stringify(reply)).not.toContain(SECRET);
});

describe('code that only names a secret', () => {
  const code = 'Call OpenAI(api_key=openai_key) with MAX_TOKEN=100000';
  let memory;

  beforeAll(async () => {
    memory = await api.project().add(code);
  });

  test('is stored whole', () => {
    expect(memory.text).toBe(code);
  });

  test('gets no count of redactions in the reply', () => {
    expect(memory).not.toHaveProperty('redactions');
  });
});

test('memory_write tells an agent of a redaction, also when the write waits for review', async () => {
  const { project, token } = await underReview();
  for (const [slug, bearer, status] of [
    [project.slug, token, 'proposed'],
    [api.project().slug, server.token, 'active'],
  ]) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${server.url}/mcp?project=${slug}`), {
        requestInit: { headers: { authorization: `Bearer ${bearer}` } },
      }),
    );
    const result = await client.callTool({ name: 'memory_write', arguments: { text } }).finally(() => client.close());
    expect(result.structuredContent).toMatchObject({ status, redactions: 1 });
    expect(result.content[0].text).toContain('Secrets redacted: 1.');
  }
});
