import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { insertEntries } from '../../services/memory/activity/activity-table.ts';
import { apiOf, describeIn } from '../support/api.js';
import { deploy, startServer } from '../support/deployment.js';
import { eventually, freePort, ROOT, scratchFolder, stop } from '../support/processes.js';
import { cliFor, cliWith } from '../support/shell.js';
import { createDatabase, query } from '../support/stores.js';

describeIn('cluster', 'separate services', () => {
  let deployment, env;
  const started = [];
  const serve = async (service, changed) => {
    const child = await startServer(['serve', ...(service ? ['--service', service] : [])], { ...env, ...changed });
    started.push(child);
    return child;
  };
  beforeAll(async () => {
    deployment = await deploy('cluster', {}, ['mcp-gateway']);
    await deployment.stop();
    env = { ...deployment.stores, MEMORY_HOME: deployment.home };
  });
  afterEach(() => Promise.all(started.splice(0).map((child) => stop(child))));
  afterAll(() => deployment.remove());

  test("a project that is deleted while its searches are being logged does not fail other projects' entries", async () => {
    await serve('memory');
    const [deleting, logging] = [new pg.Client(env.DATABASE_URL), new pg.Client(env.DATABASE_URL)];
    await Promise.all([deleting.connect(), logging.connect()]);
    const { rows } = await deleting.query(
      `INSERT INTO memory.projects (slug) VALUES ('going'), ('staying') RETURNING id`,
    );
    await deleting.query(`BEGIN; DELETE FROM memory.projects WHERE slug = 'going'`);
    const entry = { at: new Date().toISOString(), level: 'info', kind: 'raced', actor: 'test', memoryIds: [] };
    const logged = insertEntries(
      logging,
      rows.map(({ id }) => ({ ...entry, projectId: id })),
    );
    await eventually(
      async () =>
        (await deleting.query('SELECT FROM pg_locks WHERE NOT granted AND pid = $1', [logging.processID])).rowCount,
    );
    await deleting.query('COMMIT');
    await logged;
    expect((await logging.query(`SELECT project_id AS id FROM memory.activity WHERE kind = 'raced'`)).rows).toEqual([
      rows[1],
    ]);
    await Promise.all([deleting.end(), logging.end()]);
  });

  test('a query that is logged in the middle of a purge keeps no purged word', async () => {
    const [{ url }] = await Promise.all([serve('mcp-gateway'), serve('memory')]);
    const project = apiOf({ url, token: deployment.token }).project();
    await project.addAll(['Invoices are sent monthly to the customer', 'Zanzibar']);
    const blocker = new pg.Client(env.DATABASE_URL);
    await blocker.connect();
    const isAwaited = async (type) =>
      (
        await blocker.query(
          'SELECT FROM pg_locks JOIN pg_database ON oid = database WHERE datname = current_database() AND NOT granted AND locktype = $1',
          [type],
        )
      ).rowCount > 0;
    // The purge reaches this table after it has cleared the activity log.
    await blocker.query('BEGIN; LOCK memory.commit_files IN SHARE MODE');
    const purge = project.post('/purge', { match: 'zanzibar' });
    await eventually(() => isAwaited('relation'));
    await project.search('invoices sent monthly customer zanzibar');
    const isLogged = async () => (await blocker.query(`SELECT FROM memory.activity WHERE query ~ 'zanzibar'`)).rowCount;
    await eventually(async () => (await isAwaited('advisory')) || isLogged());
    await blocker.end();
    await purge;
    expect(JSON.stringify(await project.get('/activity'))).not.toContain('zanzibar');
  });

  describe('replicas that start together on an empty database', () => {
    const seen = {};
    let names, saved, receipts;

    beforeAll(async () => {
      const DATABASE_URL = await createDatabase(process.env.TEST_POSTGRES_URL);
      const [first, second] = await Promise.all(
        ['mcp-gateway', 'mcp-gateway', 'memory', 'memory', 'evals', 'evals'].map((service) =>
          serve(service, { DATABASE_URL, MEMORY_CONSOLIDATE_MINUTES: '0.002' }),
        ),
      );
      names = (await query(DATABASE_URL, 'SELECT name FROM team_memory_migrations')).map(({ name }) => name);

      const projects = [first, second].map(({ url }) => apiOf({ url, token: deployment.token }).project('shared'));
      saved = await Promise.all(
        Array.from({ length: 20 }, (_, index) => projects[index % 2].add('Written through two gateways')),
      );

      await projects[0].addAll(['a', 'b', 'c'].map((externalId) => ({ text: 'A copy', externalId })));
      await eventually(async () => (await projects[0].get('/stats')).superseded === 2);
      seen.approved = await projects[0].proposals('approved');

      await projects[0].addAll(['CI uses Node 20', 'CI now uses Node 24']);
      const [kept, expired] = await Promise.all(projects.map((project) => project.post('/dreams', {})));
      await query(DATABASE_URL, `UPDATE memory.dreams SET expires_at = now() WHERE id = '${expired.id}'`);
      seen.expiredStatus = (await projects[0].try('POST', `/dreams/${expired.id}/confirm`, {})).status;
      receipts = await Promise.all([0, 1, 0, 1].map((at) => projects[at].post(`/dreams/${kept.id}/confirm`, {})));
      await eventually(
        async () => (await query(DATABASE_URL, `SELECT FROM memory.dreams WHERE steps <> '[]'`)).length === 0,
      );
    });

    test('run each migration once', () => {
      expect(names.length).toBeGreaterThan(3);
      expect(names).toEqual([...new Set(names)]);
    });

    test('store once a text that is written through both gateways', () => {
      expect(new Set(saved.map(({ id }) => id)).size).toBe(1);
    });

    test('merge copies once', () => {
      expect(seen.approved).toHaveLength(1);
    });

    test('refuse to confirm a dream that has expired', () => {
      expect(seen.expiredStatus).toBe(404);
    });

    test('apply a dream once when both are asked to confirm it', () => {
      expect(receipts).toEqual(Array(4).fill({ ...receipts[0], retired: 1 }));
    });
  });

  test("without the memory service, another service's routes go on working for a project that was in use", async () => {
    const [gateway, memory] = await Promise.all(['mcp-gateway', 'memory', 'agents'].map((service) => serve(service)));
    const project = apiOf({ url: gateway.url, token: deployment.token }).project();
    await project.add('Before the outage');
    await project.get('/memories');
    await stop(memory);
    expect((await project.try('GET', '/workspaces')).status).toBe(200);
  });

  describe('a gateway whose memory service and NATS come and go', () => {
    const seen = {};

    beforeAll(async () => {
      const gateway = await serve('mcp-gateway');
      const api = apiOf({ url: gateway.url, token: deployment.token });
      const project = api.project();
      const readiness = async () => (await fetch(`${gateway.url}/readyz`)).status;
      seen.codeWithoutService = (await project.try('GET', '/memories')).body.code;
      seen.isAvailable = (await api.get('/v1/capabilities')).features.memory.available;

      const memory = await serve('memory');
      seen.serviceReadiness = (await fetch(`${memory.url}/readyz`)).status;
      await project.add('Before the outage');
      await deployment.nats.stop();
      await eventually(async () => (await readiness()) === 503);
      seen.statusWithoutNats = (await project.try('GET', '/memories')).status;

      await deployment.nats.start();
      await eventually(
        async () => (await readiness()) === 200 && (await project.try('GET', '/memories')).status === 200,
      );
      seen.afterOutage = await project.texts('outage');
      seen.exitCode = (await stop(memory)).code;
    });

    test('says that memory is unavailable while its service is away', () => {
      expect(seen.codeWithoutService).toBe('unavailable');
      expect(seen.isAvailable).toBe(false);
    });

    test('works beside a service that starts late and stops cleanly', () => {
      expect(seen.serviceReadiness).toBe(200);
      expect(seen.exitCode).toBe(0);
    });

    test('answers 503 while NATS is away', () => {
      expect(seen.statusWithoutNats).toBe(503);
    });

    test('recovers when NATS is back', () => {
      expect(seen.afterOutage).toEqual(['Before the outage']);
    });
  });

  test('a gateway that was down hears of a rename when it is back', async () => {
    const [gateway] = await Promise.all([serve('mcp-gateway'), serve('memory')]);
    const { token } = (
      await apiOf({ url: gateway.url, token: deployment.token }).issue({
        grants: [{ project: 'before', role: 'reader' }],
      })
    ).issued;
    await stop(gateway);
    await query(
      env.DATABASE_URL,
      `INSERT INTO memory.outbox (event) SELECT jsonb_build_object('id', 'e_1', 'type', 'project.updated', 'at', '2025-01-01T00:00:00.000Z',
         'projectId', id, 'project', 'after', 'memoryIds', '[]'::jsonb) FROM memory.projects WHERE slug = 'before'`,
    );
    await eventually(async () => (await query(env.DATABASE_URL, 'SELECT FROM memory.outbox')).length === 0);

    const api = apiOf({ url: (await serve('mcp-gateway')).url, token });
    await eventually(async () => (await api.get('/v1/me')).grants[0].project === 'after');
  });

  describe('an evaluation', () => {
    const seen = {};
    let rows;

    beforeAll(async () => {
      const [gateway] = await Promise.all([serve('mcp-gateway'), serve('memory')]);
      const server = { url: gateway.url, token: deployment.token };
      const memory = cliFor(server, { MEMORY_PROJECT: 'measured' });
      const run = ['eval', 'run', '--suite', join(ROOT, 'evals/examples/memory-smoke'), '--condition', 'grep'];
      seen.withoutService = await memory(run);
      const artifact = 'target/memory-evals/grep.json';
      seen.hasArtifact = existsSync(join(memory.cwd, artifact));

      await serve('evals');
      await memory.json(run);
      for (const project of ['measured', 'other'])
        await memory.json(['eval', 'compare', '--baseline', artifact, '--candidate', artifact, '--project', project]);
      rows = () =>
        query(
          env.DATABASE_URL,
          'SELECT runs::text FROM evals.runs UNION ALL SELECT comparisons::text FROM evals.comparisons',
        );
      seen.rows = await rows();
      seen.artifact = readFileSync(join(memory.cwd, artifact), 'utf8');
      seen.storedText = JSON.stringify(await rows());

      await apiOf(server).project('measured').delete('?confirm=measured');
      await eventually(async () => (await rows()).length === 1);
    });

    test('runs without the evals service', () => {
      expect(seen.withoutService).toMatchObject({
        code: 0,
        stderr: expect.stringContaining('evals service does not answer'),
      });
      expect(seen.hasArtifact).toBe(true);
    });

    test('is stored with its comparisons by the evals service', () => {
      expect(seen.rows).toHaveLength(3);
    });

    test("keeps memories' text in its file but not on the server", () => {
      expect(seen.artifact).toContain('Tuesday');
      expect(seen.storedText).not.toContain('Tuesday');
    });

    test('is erased with its project', async () => {
      expect(await rows()).toHaveLength(1);
    });
  });

  test('one process runs every service given only the URLs of Postgres and NATS', async () => {
    const home = scratchFolder('home');
    const { url } = await serve(undefined, { MEMORY_HOME: home, MEMORY_ADMIN_TOKEN: '' });
    const token = readFileSync(join(home, 'admin-token'), 'utf8').trim();
    expect((await apiOf({ url, token }).project().add('Hello')).version).toBe(1);
  });

  test('a start that cannot work names the setting to fix', async () => {
    const closedPort = await freePort();
    for (const [code, message, changed, args = []] of [
      [2, 'NATS_URL: must be set', { NATS_URL: '' }],
      [2, 'Choose from: memory, agents, evals, loops, mcp-gateway', {}, ['--service', 'other']],
      [6, 'Check DATABASE_URL', { DATABASE_URL: `postgres://app:hidden@127.0.0.1:${closedPort}/app` }],
      [6, 'Check NATS_URL', { NATS_URL: `nats://app:hidden@127.0.0.1:${closedPort}` }],
    ]) {
      const result = await cliWith({ ...env, ...changed })(['serve', ...args]);
      expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
      expect(result.stderr).not.toContain('hidden');
    }
  });
});

describeIn('cluster', 'a cluster whose Qdrant is away', () => {
  describe('with a memory that was written meanwhile', () => {
    const seen = {};
    let mode, results, warnings;

    beforeAll(async () => {
      const settings = { QDRANT_URL: `http://127.0.0.1:${await freePort()}`, QDRANT_API_KEY: 'key' };
      const deployment = await deploy('cluster', settings, ['memory,mcp-gateway']);
      try {
        const memory = cliFor(deployment, { MEMORY_PROJECT: 'shop' });
        await memory.json(['add', 'Deploys go out on Tuesdays']);
        seen.waiting = (await memory(['status', '--wait'])).stderr;
        ({ mode, results, warnings } = await memory.json(['search', 'deploys']));
      } finally {
        await deployment.remove();
      }
    });

    test('tells whoever waits for the index', () => {
      expect(seen.waiting).toContain('Qdrant does not answer at QDRANT_URL');
    });

    test('searches by keyword, with a warning', () => {
      expect(mode).toBe('lexical');
      expect(results).toHaveLength(1);
      expect(warnings[0].message).toContain('Qdrant');
    });
  });
});
