import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describeIn } from '../support/api.js';
import { composeConfig, composeUp } from '../support/compose.js';
import { buildImage } from '../support/image.js';
import { doesTheMainJob } from '../support/main-job.js';
import { mustRun, ROOT, scratchFolder } from '../support/processes.js';
import { cliFor, git } from '../support/shell.js';

const INSTALLING_MS = 600_000;
/** This checkout's own install has filled npm's cache. */
const FROM_CACHE = { npm_config_prefer_offline: 'true', npm_config_audit: 'false' };
const SECRETS = ['MEMORY_ADMIN_TOKEN', 'MEMORY_SECRET_KEY', 'POSTGRES_PASSWORD', 'NATS_PASSWORD', 'QDRANT_API_KEY'];

/** Copies the files that would be committed, and nothing that is built or installed. */
async function bareClone() {
  const folder = scratchFolder('clone');
  const { stdout } = await git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const path of stdout.split('\0').filter((path) => path && existsSync(join(ROOT, path))))
    cpSync(join(ROOT, path), join(folder, path));
  return folder;
}

let image, prefix;
beforeAll(async () => {
  prefix = scratchFolder('global');
  // The image's first stage is a clone, installed and built, so the package is packed there too.
  const before = (command, cwd) =>
    command.startsWith('npm prune') &&
    mustRun('npm', ['pack', '--ignore-scripts', '--pack-destination', prefix], { cwd });
  image = await buildImage(await bareClone(), { env: FROM_CACHE, before });
}, INSTALLING_MS);

test(
  'the packed and installed package does the main job',
  async () => {
    const options = { cwd: prefix, env: { ...FROM_CACHE, npm_config_prefix: prefix } };
    await mustRun('npm', ['install', '--global', join(prefix, readdirSync(prefix)[0])], options);
    await doesTheMainJob(join(prefix, 'bin/memory'));
  },
  INSTALLING_MS,
);

describeIn('cluster', 'Compose', () => {
  const secrets = Object.fromEntries(SECRETS.map((name) => [name, randomBytes(32).toString('hex')]));
  const configured = async () => JSON.parse((await composeConfig(secrets)).stdout).services;

  test('has no default for any secret', async () => {
    for (const name of SECRETS)
      expect(await composeConfig({ ...secrets, [name]: '' })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(name),
      });
  });

  describe('with its secrets set', () => {
    let services;
    beforeAll(async () => (services = Object.entries(await configured())));
    const those = (holds) => services.filter(([, service]) => holds(service)).map(([name]) => name);

    test("publishes only the gateway's port", () => {
      expect(those(({ ports }) => ports)).toEqual(['mcp-gateway']);
    });

    test('gives the admin token only to the gateway', () => {
      expect(those(({ environment }) => environment?.MEMORY_ADMIN_TOKEN)).toEqual(['mcp-gateway']);
    });

    test('pins every image to a version', () => {
      expect(those(({ image }) => !/:v?\d+\.\d+\.\d+/.test(image))).toEqual([]);
    });
  });

  test('has an image that does not run as root', () => {
    expect(image.uid).toBe(1000);
  });

  test('has an image without development dependencies', () => {
    expect(existsSync(join(image.cwd, 'node_modules/jest'))).toBe(false);
  });

  describe('running the image as five services', () => {
    const seen = {};
    let url, hasQdrant, down, id, found;

    beforeAll(async () => {
      ({ url, hasQdrant, down } = await composeUp(await configured(), image));
      const agent = new Client({ name: 'test', version: '1' });
      try {
        const memory = cliFor({ url, token: secrets.MEMORY_ADMIN_TOKEN }, { MEMORY_PROJECT: 'shop' });
        ({ id } = await memory.json(['add', 'We chose PostgreSQL for the ledger because it needs ACID transactions']));
        const { token } = await memory.json(['token', 'create', 'agent']);
        const requestInit = { headers: { authorization: `Bearer ${token}` } };
        await agent.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp?project=shop`), { requestInit }));
        await agent.callTool({
          name: 'memory_write',
          arguments: { text: 'Invoices are rendered to PDF by the billing worker' },
        });
        seen.status = await memory.json(['status', '--wait']);

        found = await agent.callTool({
          name: 'memory_search',
          arguments: { query: 'which database stores financial records' },
        });
        seen.firstText = (await memory.json(['search', '--mode', 'semantic', 'who prints bills'])).results[0].text;
        seen.indexKind = (await memory.json(['embeddings', 'status'])).index.kind;
        seen.loopStatus = (await memory.json(['loops', 'run', 'memory_eval'])).status;
        seen.dashboardStatus = (await fetch(`${url}/app/`)).status;
      } finally {
        await agent.close();
        await down();
      }
    });

    test('stores memories from the CLI and from an MCP client', () => {
      expect(seen.status).toMatchObject({ activeMemories: 2, agents: { active: 0 } });
    });

    test('finds by meaning for each what the other stored', () => {
      expect(found.structuredContent.hits[0].id).toBe(id);
      expect(seen.firstText).toContain('Invoices');
    });

    test('uses the vector index that is there', () => {
      expect(seen.indexKind).toBe(hasQdrant ? 'qdrant' : 'pgvector');
    });

    test('runs a loop', () => {
      expect(seen.loopStatus).toBe('succeeded');
    });

    test('serves the dashboard', () => {
      expect(seen.dashboardStatus).toBe(200);
    });
  });
});
