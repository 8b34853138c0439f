import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { readSettings } from '#platform/config';
import { shared } from '../support/api.js';
import { CLI, eventually, isAlive, run, scratchFolder, start, untilPrinted } from '../support/processes.js';
import { cliWith, writeFiles } from '../support/shell.js';

const homes = [];
function inNewHome(env = {}) {
  const home = join(scratchFolder(), 'a home');
  const memory = cliWith({ MEMORY_HOME: home, MEMORY_PORT: '0', ...env });
  homes.push(memory);
  return Object.assign(memory, { home, server: () => JSON.parse(readFileSync(join(home, 'server.json'))) });
}
afterAll(() => Promise.all(homes.map((memory) => memory(['down']))));

const childrenOf = async (pid) => (await run('pgrep', ['-P', pid])).stdout.split('\n').filter(Boolean);

describe('one home', () => {
  const memory = inNewHome();
  const texts = async () => (await memory.json(['list'])).memories.map(({ text }) => text);

  describe('when ten commands start at once after an interrupted first start', () => {
    const seen = {};

    beforeAll(async () => {
      writeFiles(memory.home, {
        'data.new/PG_VERSION': 'half made',
        'server.json': JSON.stringify({ url: shared.embedded.url, token: 'old', pid: process.pid }),
      });
      const statuses = await Promise.all(
        Array.from({ length: 10 }, (_, index) => memory.json(index % 2 ? ['status'] : ['add', `Note ${index}`])),
      );
      seen.pids = new Set(statuses.flatMap((status) => status.server?.pid ?? []));
      seen.texts = await texts();
      seen.listenings = readFileSync(join(memory.home, 'server.log'), 'utf8').match(/Listening/g);
      seen.mode = statSync(join(memory.home, 'server.json')).mode & 0o777;
    });

    test('they share one server', () => {
      expect(seen.pids).toEqual(new Set([memory.server().pid]));
      expect(seen.listenings).toHaveLength(1);
    });

    test('every write is stored', () => {
      expect(seen.texts).toHaveLength(5);
    });

    test("only the owner can read the server's token", () => {
      expect(seen.mode).toBe(0o600);
    });
  });

  describe("when the model's process and then the server are killed", () => {
    const seen = {};

    beforeAll(async () => {
      await memory.json(['status', '--wait']);
      const { pid } = memory.server();
      const [first] = await childrenOf(pid);
      process.kill(Number(first), 'SIGKILL');
      seen.results = (await memory.json(['search', 'note'])).results;
      await eventually(async () => (await memory.json(['search', 'note'])).mode === 'hybrid');

      const [second] = await childrenOf(pid);
      process.kill(pid, 'SIGKILL');
      await eventually(async () => !(await isAlive(second)));
      seen.texts = await texts();
    });

    test("search goes on while the model's process is started again", () => {
      expect(seen.results).toHaveLength(5);
    });

    test('the next command finds every memory', () => {
      expect(seen.texts).toHaveLength(5);
    });
  });

  test('a newer CLI replaces an old server', async () => {
    const old = memory.server();
    writeFileSync(join(memory.home, 'server.json'), JSON.stringify({ ...old, version: '0.0.1' }));
    expect((await memory(['list'])).stderr).toContain('Replacing the server');
    expect(memory.server()).toMatchObject({ url: old.url, token: old.token });
    expect(await isAlive(old.pid)).toBe(false);
  });

  describe('--llm', () => {
    const seen = {};
    let plain;

    beforeAll(async () => {
      plain = await memory(['compress', '--query', 'note', '--llm']);
      const env = { DEEPSEEK_API_KEY: 'key', DEEPSEEK_BASE_URL: shared.modelEndpoint };
      seen.method = (await memory.json(['compress', '--query', 'note', '--llm'], { env })).method;
    });

    test('warns if there is no key', () => {
      expect(plain).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('Note'),
        stderr: expect.stringContaining('DEEPSEEK_API_KEY'),
      });
    });

    test("needs only DEEPSEEK_API_KEY in the command's environment", () => {
      expect(seen.method).toBe('llm');
    });
  });

  describe('when the server is stopped and its store is damaged', () => {
    const seen = {};
    let attempts;

    beforeAll(async () => {
      await eventually(
        () =>
          existsSync(join(memory.home, 'snapshots')) &&
          readdirSync(join(memory.home, 'snapshots')).some((name) => /^\d/.test(name)),
      );
      seen.firstDown = await memory.json(['down']);
      seen.secondDown = await memory.json(['down']);
      const data = join(memory.home, 'data');
      attempts = [];
      for (const damage of [
        () => writeFileSync(join(data, 'global/pg_control'), 'garbage'),
        () => rmSync(join(data, 'PG_VERSION')),
      ]) {
        damage();
        const tablesBefore = readdirSync(join(data, 'base'), { recursive: true });
        const { code, stderr } = await memory(['list']);
        attempts.push({
          code,
          stderr,
          tablesBefore,
          tablesAfter: readdirSync(join(data, 'base'), { recursive: true }),
        });
      }
      seen.doctorCode = (await memory(['doctor'])).code;
      rmSync(data, { recursive: true });
      seen.codeWithoutStore = (await memory(['list'])).code;
      cpSync(/copy (.*) to its place/.exec(attempts.at(-1).stderr)[1], data, { recursive: true });
      seen.texts = await texts();
    });

    test('down says whether it stopped a server', () => {
      expect(seen.firstDown).toEqual({ stopped: true });
      expect(seen.secondDown).toEqual({ stopped: false });
    });

    test('a start fails and leaves the store as it is', () => {
      for (const { code, stderr, tablesBefore, tablesAfter } of attempts) {
        expect(code).toBe(6);
        expect(stderr).toContain('has not been deleted or recreated');
        expect(tablesAfter).toEqual(tablesBefore);
      }
    });

    test('doctor fails', () => {
      expect(seen.doctorCode).toBe(1);
    });

    test('a start does not replace a missing store with an empty one', () => {
      expect(seen.codeWithoutStore).toBe(6);
    });

    test('the snapshot that the message names brings the memories back', () => {
      expect(seen.texts).toHaveLength(5);
    });
  });

  test('a bad value in settings.env stops the start with a message', async () => {
    await memory.json(['down']);
    writeFiles(memory.home, { 'settings.env': '\ufeff# Mine\r\nMEMORY_RATE_LIMIT=lots\r\n' });
    expect(await memory(['list'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('MEMORY_RATE_LIMIT: must be a number'),
    });
    rmSync(join(memory.home, 'settings.env'));
  });

  test('a model folder that does not exist stops the start with a message', async () => {
    await memory.json(['down']);
    expect(await memory(['list'], { env: { MEMORY_EMBEDDING_MODEL: '/no/such/model' } })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('/no/such/model'),
    });
  });

  test('a port in use stops the start with a message', async () => {
    await memory.json(['down']);
    expect(await memory(['up', '--port', new URL(shared.embedded.url).port])).toMatchObject({
      code: 6,
      stderr: expect.stringContaining('is in use'),
    });
  });

  describe('an unknown key in settings.env', () => {
    const seen = {};
    let warning;

    beforeAll(async () => {
      writeFiles(memory.home, { 'settings.env': 'MEMORY_PROT=1\n' });
      warning = expect.stringContaining('line 1: MEMORY_PROT is not a setting');
      seen.start = await memory(['list']);
      seen.checks = (await memory.json(['doctor'])).checks;
      rmSync(join(memory.home, 'settings.env'));
      await memory.json(['down']);
    });

    test('is named by the command that starts the server', () => {
      expect(seen.start).toMatchObject({ code: 0, stderr: warning });
    });

    test('is named by doctor', () => {
      expect(seen.checks).toContainEqual({
        name: 'settings',
        status: 'warn',
        message: warning,
      });
    });
  });

  describe('the local model', () => {
    const cached = join(readSettings(process.env).MEMORY_MODEL_CACHE, 'Xenova/all-MiniLM-L6-v2');
    const folder = () => join(cached, readdirSync(cached)[0]);
    const modelStatus = async () => (await memory.json(['status'])).indexing.model;

    describe('while it is downloaded again after a corrupt download', () => {
      const seen = {};

      beforeAll(async () => {
        let [isCorrupt, finish] = [true];
        const hub = createServer((request, response) => {
          const content = readFileSync(join(folder(), request.url.replace(/.*\/resolve\/\w+\//, '')));
          if (!request.url.endsWith('.onnx')) return response.end(content);
          if (isCorrupt) return response.end('not a model');
          response.writeHead(200, { 'content-length': content.length }).write(content.subarray(0, content.length / 2));
          finish = () => response.end(content.subarray(content.length / 2));
        });
        await once(hub.listen(0, '127.0.0.1'), 'listening');
        const cache = scratchFolder();
        try {
          await memory.json(['up', '--detach'], {
            env: { HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}`, MEMORY_MODEL_CACHE: cache },
          });
          await eventually(async () => (await modelStatus()).reason?.includes('checksum'));
          isCorrupt = false;
          await eventually(async () => (await modelStatus()).progress > 0.4);
          seen.searchWarning = (await memory(['search', 'note'])).stderr;
          seen.modelFiles = readdirSync(cache, { recursive: true }).filter((name) => name.endsWith('.onnx'));
          finish();
          await eventually(async () => (await modelStatus()).state === 'ready');
        } finally {
          hub.close().closeAllConnections();
        }
      });

      test('has its progress shown by a search', () => {
        expect(seen.searchWarning).toMatch(/keyword only: the embedding model is downloading \(\d+%\)/);
      });

      test('has no corrupt or partial file in the cache', () => {
        expect(seen.modelFiles).toEqual([]);
      });
    });

    test('is read from a folder', async () => {
      await memory.json(['down']);
      await memory.json(['up', '--detach'], {
        env: { MEMORY_EMBEDDING_MODEL: folder(), MEMORY_EMBEDDING_POOLING: 'cls' },
      });
      await eventually(async () => (await modelStatus()).name === folder());
      expect((await memory.json(['status', '--wait'])).indexing).toEqual({
        pending: 0,
        model: { name: folder(), state: 'ready' },
      });
      expect((await memory.json(['search', 'note', '--mode', 'semantic'])).results).toHaveLength(5);
    });
  });

  test('a server whose home is deleted ends by itself', async () => {
    await memory.json(['status']);
    const { pid } = memory.server();
    rmSync(memory.home, { recursive: true, maxRetries: 5 });
    await eventually(async () => !(await isAlive(pid)));
    expect(existsSync(memory.home)).toBe(false);
  });
});

describe('stdio MCP in a new home, with debug logging', () => {
  let memory, code, stdout, replies;

  beforeAll(async () => {
    memory = inNewHome({ MEMORY_LOG_LEVEL: 'debug', DEBUG: '*' });
    const mcp = start(process.execPath, [CLI, 'mcp', 'run'], { env: memory.env, cwd: memory.cwd });
    const send = (message) => mcp.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    const callTool = (id, name, args) => send({ id, method: 'tools/call', params: { name, arguments: args } });
    send({
      id: 1,
      method: 'initialize',
      params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
    });
    send({ method: 'notifications/initialized' });
    mcp.stdin.write('not JSON\n');
    callTool(2, 'memory_write', { text: 'Written over stdio' });
    send({ id: 3, method: 'no/such/method' });
    await untilPrinted(mcp, 'stdout', /Stored/);

    await memory.json(['down']);
    callTool(4, 'memory_search', { query: 'stdio' });
    mcp.stdin.end();
    ({ code, stdout } = await mcp.ended);
    replies = stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line))
      .sort((a, b) => a.id - b.id);
  });

  test('writes only JSON-RPC replies to standard output', () => {
    expect(replies).toMatchObject([
      { jsonrpc: '2.0', id: 1, result: { serverInfo: { name: 'team-memory' } } },
      { jsonrpc: '2.0', id: 2 },
      { jsonrpc: '2.0', id: 3, error: { code: -32601 } },
      { jsonrpc: '2.0', id: 4, result: { structuredContent: { matches: 1 } } },
    ]);
  });

  test('exits when its input closes', () => {
    expect(code).toBe(0);
  });

  test('uses an agent token of its own', async () => {
    expect((await memory.json(['token', 'list'])).tokens).toMatchObject([{ kind: 'agent', globalRole: 'writer' }]);
  });
});

test('bash completes commands, options and their values', async () => {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'memory'), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  const script = `source <(memory completion bash)
    complete_line() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _memory; echo "\${COMPREPLY[*]}"; }
    complete_line memory pro; complete_line memory proposals app; complete_line memory search --li; complete_line memory search --mode ""`;
  const { stdout } = await run('bash', ['-c', script], { env: { PATH: `${bin}:${process.env.PATH}` } });
  expect(stdout).toBe('proposals projects\napprove\n--limit\nhybrid lexical semantic\n');
});
