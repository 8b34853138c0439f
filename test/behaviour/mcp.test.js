import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { apiOf, behaviour, shared } from '../support/api.js';
import { cleanEnvironment, CLI, ROOT, run, scratchFolder } from '../support/processes.js';
import { cliFor } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const clients = [];
afterEach(() => Promise.all(clients.splice(0).map((client) => client.close())));

const TRANSPORTS = {
  http: (project, token) =>
    new StreamableHTTPClientTransport(new URL(`${server.url}/mcp?project=${project}`), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  stdio: (project, token) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', 'run', '--project', project],
      env: cleanEnvironment(cliFor({ ...server, token }).env),
    }),
};

async function connect(transport, project, { token = server.token, onElicit } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities: onElicit ? { elicitation: {} } : {} });
  if (onElicit) client.setRequestHandler(ElicitRequestSchema, onElicit);
  clients.push(client);
  await client.connect(TRANSPORTS[transport](project.slug, token));
  // With the list known, the client holds each result to its tool's output schema.
  const { tools } = await client.listTools();
  return Object.assign(client, { tools, call: (name, args) => client.callTool({ name, arguments: args }) });
}

for (const transport of Object.keys(TRANSPORTS)) {
  behaviour(`MCP over ${transport}`, () => {
    test('records what a tool told, under a session where the bridge knows one', async () => {
      const project = api.project();
      const { id } = await project.add('Invoices are rendered by the billing worker');
      await (await connect(transport, project)).call('memory_get', { id });
      const agentSessionId = transport === 'stdio' ? expect.stringMatching(/^mcp-/) : null;
      expect((await project.get('/tellings')).tellings).toMatchObject([{ agentSessionId, memories: [{ id }] }]);
    });

    test('takes lists and numbers as text, and null for what is left out', async () => {
      const project = api.project();
      await project.addAll([
        { text: 'The ledger is in Java', tags: ['java'] },
        { text: 'The ledger has no tests', occurredAt: '2020-01-01' },
      ]);
      const client = await connect(transport, project);
      const found = async (more) =>
        (await client.call('memory_search', { query: 'ledger', ...more })).structuredContent.hits;
      expect(await found({ tags: '["java"]', limit: '5' })).toMatchObject([{}]);
      expect(await found({ tags: null })).toMatchObject([{}, {}]);
    });

    describe("the server's description", () => {
      const seen = {};

      beforeAll(async () => {
        const client = await connect(transport, api.project());
        seen.tools = JSON.stringify(client.tools);
        seen.instructionsLength = client.getInstructions().length;
      });

      test('names no dialect in its schemas', () => {
        expect(seen.tools).not.toContain('$schema');
      });

      test('has instructions that are too short for Codex to cut', () => {
        expect(seen.instructionsLength).toBeLessThanOrEqual(250);
      });
    });

    describe('the list of tools', () => {
      let tools;

      beforeAll(async () => {
        ({ tools } = await connect(transport, api.project()));
      });

      test('has none that decides a proposal', () => {
        expect(tools.map(({ name }) => name).sort()).toEqual([
          'inject_context',
          'memory_compress',
          'memory_delete',
          'memory_export',
          'memory_get',
          'memory_mark',
          'memory_purge',
          'memory_search',
          'memory_update',
          'memory_write',
          'who_is_working',
        ]);
      });

      test('gives each a description, annotations and schemas', () => {
        for (const tool of tools) {
          expect(tool).toMatchObject({
            annotations: { readOnlyHint: expect.any(Boolean) },
            inputSchema: { type: 'object' },
            outputSchema: { type: 'object' },
          });
          expect(tool.description.length).toBeGreaterThan(60);
          // Some providers reject references in a tool's input.
          expect(JSON.stringify(tool.inputSchema)).not.toContain('$ref');
        }
      });
    });

    describe('for a memory that an agent writes', () => {
      const seen = {};
      let written, id, found, promptTexts;

      beforeAll(async () => {
        const project = api.project();
        const mcp = await connect(transport, project);
        written = await mcp.call('memory_write', {
          text: 'Migrations need an exclusive lock',
          tags: ['DB'],
          suggestTags: true,
          sources: [{ path: 'db/lock.ts', startLine: 3 }],
        });
        ({ id } = written.structuredContent);
        seen.author = (await project.get(`/memories/${id}`)).author;

        found = await mcp.call('memory_search', { query: 'migration lock', limit: 5 });
        seen.rawSearch = JSON.parse((await mcp.call('memory_search', { query: 'lock', raw: true })).content[0].text);
        seen.compressedIds = (
          await mcp.call('memory_compress', { query: 'migration lock', budget: 200 })
        ).structuredContent.memoryIds;
        seen.relevantContext = (await mcp.call('inject_context', { task: 'lock the migrations' })).content[0].text;
        seen.irrelevantContext = (await mcp.call('inject_context', { task: 'tulip watering' })).structuredContent;

        seen.activeCount = JSON.parse((await mcp.readResource({ uri: 'memory://stats' })).contents[0].text).active;
        seen.recent = (await mcp.readResource({ uri: 'memory://recent' })).contents[0].text;
        const prompts = {
          'summarize-memories': { topic: 'migration lock' },
          'inject-context': { task: 'migration lock', budget: '500' },
          'remember-decision': { title: id, context: 'c', decision: 'd' },
        };
        promptTexts = [];
        for (const [name, args] of Object.entries(prompts))
          promptTexts.push((await mcp.getPrompt({ name, arguments: args })).messages[0].content.text);

        await mcp.call('memory_update', { id, text: 'Migrations need no lock', expectedVersion: 1 });
        seen.version = (await mcp.call('memory_get', { id })).structuredContent.memory.version;
        seen.statusAfterDelete = (await mcp.call('memory_delete', { id })).structuredContent.status;
        seen.exported = (await mcp.call('memory_export', {})).structuredContent.memories;
      });

      test('memory_write suggests tags', () => {
        expect(written.structuredContent).toMatchObject({
          tags: ['db'],
          suggestedTags: expect.arrayContaining(['migrations']),
        });
      });

      test('the agent is the author', () => {
        expect(seen.author).toMatchObject({ kind: 'agent', name: 'owner' });
      });

      test('memory_search finds it', () => {
        expect(found.content[0].text).toBe(`- (${id}) [db] Migrations need an exclusive lock (db/lock.ts:3)`);
        expect(seen.rawSearch).toMatchObject({ matches: 1, hits: [{ id }] });
      });

      test('memory_compress cites it', () => {
        expect(seen.compressedIds).toEqual([id]);
      });

      test('inject_context gives it only for a task that it bears on', () => {
        expect(seen.relevantContext).toContain(id);
        expect(seen.irrelevantContext).toMatchObject({
          text: '',
          insufficientEvidence: true,
        });
      });

      test('the resources count and list it', () => {
        expect(seen.activeCount).toBe(1);
        expect(seen.recent).toContain(id);
      });

      test('each prompt includes it', () => {
        for (const text of promptTexts) expect(text).toContain(id);
      });

      test('memory_update makes a new version', () => {
        expect(seen.version).toBe(2);
      });

      test('memory_delete marks it as deleted', () => {
        expect(seen.statusAfterDelete).toBe('deleted');
        expect(seen.exported).toMatchObject([{ id, status: 'deleted' }]);
      });
    });

    describe("in a project that reviews agents' writes", () => {
      const seen = {};
      let refused;

      beforeAll(async () => {
        const project = api.project();
        await project.patch('', { reviewAgentWrites: true });
        const mcp = await connect(transport, project);
        seen.writeStatus = (await mcp.call('memory_write', { text: 'Waits for a person' })).structuredContent.status;
        seen.missingMemory = await mcp.call('memory_get', { id: 'm_none' });
        seen.emptyWriteIsError = (await mcp.call('memory_write', {})).isError;

        const { token } = (await api.issue({ grants: [{ project: project.slug, role: 'reader' }] })).issued;
        refused = await (await connect(transport, project, { token })).call('memory_write', { text: 'x' });
      });

      test('a write becomes a proposal', () => {
        expect(seen.writeStatus).toBe('proposed');
      });

      test('an error names a memory that does not exist', () => {
        expect(seen.missingMemory).toMatchObject({
          isError: true,
          content: [{ text: expect.stringContaining('no memory m_none') }],
        });
      });

      test('a write without a text is an error', () => {
        expect(seen.emptyWriteIsError).toBe(true);
      });

      test("a reader's write is refused with the role that it needs", () => {
        expect(refused).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('writer role') }] });
      });
    });

    test('purges nothing if nobody can be asked', async () => {
      const project = api.project();
      const { id } = await project.add('Precious');
      const mcp = await connect(transport, project);
      expect((await mcp.call('memory_purge', { id, dryRun: true })).structuredContent).toEqual({
        purged: false,
        memoryIds: [id],
        message: expect.stringContaining('would be erased'),
      });
      expect((await mcp.call('memory_purge', { id, skipConfirmation: true })).isError).toBe(true);
      expect((await project.get('/stats')).total).toBe(1);
    });
  });
}

behaviour('MCP', () => {
  test('over stdio, memory_purge erases only after a person confirms', async () => {
    const project = api.project();
    const { id } = await project.add('Precious');
    const answers = [
      { action: 'decline' },
      { action: 'accept', content: { confirm: false } },
      { action: 'accept', content: { confirm: true } },
    ];
    const questions = [];
    const mcp = await connect('stdio', project, {
      onElicit: ({ params }) => answers[questions.push(params.message) - 1],
    });
    for (const remaining of [1, 1, 0]) {
      expect((await mcp.call('memory_purge', { match: 'precious' })).structuredContent).toEqual({
        purged: remaining === 0,
        memoryIds: [id],
      });
      expect((await project.get('/stats')).total).toBe(remaining);
    }
    expect(questions[0]).toContain('Precious');
  });

  test("over stdio, an id from the person's user model works like any other", async () => {
    const person = await api.issue({ person: api.project().slug, globalRole: 'writer' });
    const { id } = await person.project('@me').add('I prefer small commits');
    const mcp = await connect('stdio', api.project(), { token: person.issued.token });
    expect((await mcp.call('inject_context', { task: 'small commits' })).content[0].text).toContain(
      `(${id}) {private}`,
    );
    expect((await mcp.call('memory_get', { id })).structuredContent.memory.project).toBe('@me');
  });

  test('status lists what the endpoint offers', async () => {
    const status = await cliFor(server).json(['mcp', 'status', '--project', 'memory']);
    expect(status).toMatchObject({
      project: 'memory',
      tools: expect.arrayContaining(['memory_search']),
      resources: ['memory://stats', 'memory://recent'],
    });
  });

  test.each([
    [{}, 200],
    [{ origin: 'http://localhost:3000' }, 200],
    [{ origin: 'https://evil.example' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: 'evil.example' }, 403],
    [{ host: 'localhost.evil.example' }, 403],
  ])('with the headers %j, answers %i', async (extra, status) => {
    const headers = {
      authorization: `Bearer ${server.token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...extra,
    };
    const [response] = await once(
      request(`${server.url}/mcp`, { method: 'POST', headers }).end('{"jsonrpc":"2.0","id":1,"method":"ping"}'),
      'response',
    );
    expect(response.resume().statusCode).toBe(status);
  });

  describe('the conformance suite', () => {
    // The suite cannot send a token, so this proxy adds one and changes nothing else.
    const proxy = createServer((incoming, outgoing) => {
      const headers = { ...incoming.headers, authorization: `Bearer ${server.token}` };
      incoming.pipe(
        request(server.url + incoming.url, { method: incoming.method, headers }, (response) =>
          response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
        ),
      );
    });
    beforeAll(() => once(proxy.listen(0, '127.0.0.1'), 'listening'));
    afterAll(() => proxy.close().closeAllConnections());

    // The other scenarios call the suite's own sample tools, resources and prompts, or need an undeclared capability.
    test.each([
      'server-initialize',
      'ping',
      'tools-list',
      'resources-list',
      'prompts-list',
      'dns-rebinding-protection',
    ])('%s', async (scenario) => {
      const args = ['server', '--url', `http://127.0.0.1:${proxy.address().port}/mcp`, '--scenario', scenario];
      const { code, stdout } = await run(join(ROOT, 'node_modules/.bin/conformance'), args, { cwd: scratchFolder() });
      expect(stdout).toMatch(/Passed: ([1-9])\/\1, 0 failed/);
      expect(code).toBe(0);
    });
  });
});
