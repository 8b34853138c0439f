import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { apiOf, describeIn, NOTES } from '../support/api.js';
import { deploy, startServer } from '../support/deployment.js';
import { loopOf, untilStatus } from '../support/loops.js';
import { eventually, freePort, scratchFolder, stop } from '../support/processes.js';
import { cliFor, cliWith, createRepository } from '../support/shell.js';
import { createDatabase, query } from '../support/stores.js';
import { startTlsProxy } from '../support/tls-proxy.js';

describeIn('cluster', 'a store that moves from a laptop to a cluster', () => {
  const file = join(scratchFolder(), 'laptop.backup.gz');
  const spans = [];
  const atMove = {};
  let laptop, cluster, proxy, collector, operator, gateway, services, exported, reader, waiting, metricsUrl;

  beforeAll(async () => {
    [laptop, cluster] = await Promise.all([deploy('embedded', { MEMORY_RUNNER: 'true' }), deploy('cluster', {}, [])]);
    proxy = await startTlsProxy(cluster.stores.TEMPORAL_ADDRESS);
    const byTls = {
      TEMPORAL_ADDRESS: proxy.address,
      TEMPORAL_TLS_CA_FILE: proxy.ca,
      TEMPORAL_TLS_CERT_FILE: proxy.cert,
      TEMPORAL_TLS_KEY_FILE: proxy.key,
    };
    operator = cliWith({ ...cluster.stores, ...byTls, MEMORY_HOME: scratchFolder('home') });
    collector = createServer(async (request, response) => {
      for (const { resource, scopeSpans } of (await json(request)).resourceSpans) {
        const service = resource.attributes.find(({ key }) => key === 'service.name').value.stringValue;
        spans.push(...scopeSpans.flatMap((scope) => scope.spans.map((span) => ({ ...span, service }))));
      }
      response.end('{}');
    }).listen(0, '127.0.0.1');
    await once(collector, 'listening');
  });
  afterAll(async () => {
    await Promise.all([gateway, services].map((child) => child && stop(child)));
    await Promise.all([laptop?.remove(), cluster?.remove(), proxy?.stop(), once(collector.close(), 'close')]);
  });
  const exportOf = (server) => cliFor(server).json(['export', '--project', 'shop']);

  // The laptop's store is filled and backed up.
  beforeAll(async () => {
    const api = apiOf(laptop);
    const project = api.project('shop');
    const notes = await project.addAll([
      ...NOTES,
      { text: 'Odd "text", (with) \\ and\na\u2028line', tags: ['a b', '{c}'] },
    ]);
    await project.patch(`/memories/${notes[1].id}`, { text: 'Deploys go out on Wednesday' });
    await project.delete(`/memories/${notes[2].id}`);
    await cliFor(laptop, {}, await createRepository()).json(['repos', 'connect', '.', '--project', 'shop']);
    waiting = await loopOf(project, 'draft_pr').run({
      payload: { title: 'Greet in the README', body: 'README.md should say good morning.' },
    });
    reader = (await api.issue({ grants: [{ project: 'shop', role: 'reader' }] })).issued.token;
    await project.indexed();
    exported = await exportOf(laptop);
    const own = cliWith({ MEMORY_HOME: laptop.home });
    atMove.whileServing = (await own(['backup', 'create', file])).stderr;
    await laptop.stop();
    await own.json(['backup', 'create', file]);
  });

  // The backup is restored into a cluster, where a person rejects the run that was waiting.
  beforeAll(async () => {
    await operator.json(['backup', 'restore', '--cluster', file]);
    atMove.migration = await operator.json(['migrate']);
    const port = await freePort();
    metricsUrl = `http://127.0.0.1:${port}/metrics`;
    const env = {
      ...operator.env,
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
      OTEL_BSP_SCHEDULE_DELAY: '100',
    };
    [gateway, services] = await Promise.all([
      startServer(['serve', '--service', 'gateway'], env),
      startServer(['serve', '--service', 'memory,loops'], { ...env, MEMORY_METRICS_PORT: String(port) }),
    ]);
    gateway.token = cluster.token;
    const api = apiOf(gateway);
    atMove.exported = await exportOf(gateway);
    await api.project('shop').add('Written after the move');
    await api.post(`/v1/loops/approvals/${waiting.approvals[0].id}/reject`, {});
    await untilStatus(api, waiting.id, 'blocked');
  });

  test('is not backed up while its server runs', () => {
    expect(atMove.whileServing).toContain('Stop it with "memory down"');
  });

  test('has a run that waits for approval when it is backed up', () => {
    expect(waiting.status).toBe('waiting_for_approval');
  });

  test('is backed up to a file that only its owner can read', () => {
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test("is not restored over another program's schema", async () => {
    const DATABASE_URL = await createDatabase(process.env.TEST_POSTGRES_URL);
    await query(DATABASE_URL, 'CREATE SCHEMA agents; CREATE TABLE agents.estate AS SELECT 1 AS id');
    const refused = await operator(['backup', 'restore', '--cluster', '--replace', file], { env: { DATABASE_URL } });
    expect(refused.stderr).toContain('a schema "agents" of another program');
    expect(await query(DATABASE_URL, 'TABLE agents.estate')).toEqual([{ id: 1 }]);
  });

  test('needs no migration once it is restored', () => {
    expect(atMove.migration).toEqual({ applied: [] });
  });

  test('has the same memories once it is restored', () => {
    expect(atMove.exported).toEqual(exported);
  });

  test('is searched by meaning with a token from the laptop', async () => {
    await eventually(
      async () =>
        (await apiOf(gateway, reader).project('shop').texts('financial database', { mode: 'semantic' }))[0] ===
        NOTES[0],
    );
  });

  describe('for a request with an id and a trace', () => {
    let traceId, response, outer, inner, logged;

    beforeAll(async () => {
      traceId = 'ab'.repeat(16);
      const headers = {
        authorization: `Bearer ${cluster.token}`,
        traceparent: `00-${traceId}-${'cd'.repeat(8)}-01`,
        'x-request-id': 'request-0001',
      };
      response = await fetch(`${gateway.url}/v1/projects/shop/memories/quokka`, { headers });
      const spanNamed = (pattern) =>
        eventually(() => spans.find((span) => span.traceId === traceId && pattern.test(span.name)));
      [outer, inner] = [await spanNamed(/^GET /), await spanNamed(/getMemory/)];
      logged = await eventually(() => gateway.output.stderr.split('\n').find((line) => line.includes('request-0001')));
    });

    test('replies with that id', () => {
      expect(response.status).toBe(404);
      expect(response.headers.get('x-request-id')).toBe('request-0001');
    });

    test('continues the trace across NATS', () => {
      expect(outer.service).toBe('gateway');
      expect(inner.service).toBe('memory+loops');
      expect(inner.parentSpanId).toEqual(outer.spanId);
    });

    test('counts the request in the metric of latency', async () => {
      const ofGateway = await fetch(`${gateway.url}/metrics`, {
        headers: { authorization: `Bearer ${cluster.token}` },
      });
      expect(await ofGateway.text()).toMatch(
        /^memory_operation_seconds_count\{operation="getMemory",outcome="not_found"\} 1$/m,
      );
    });

    test('logs the id and the trace', () => {
      expect(JSON.parse(logged)).toMatchObject({ requestId: 'request-0001', traceId });
    });

    test("puts none of the request's words in the log or the trace", () => {
      expect(logged + JSON.stringify(spans)).not.toContain('quokka');
    });
  });

  test('has metrics for index lag, the outbox, runs and spend', async () => {
    await query(
      operator.env.DATABASE_URL,
      `INSERT INTO platform.model_spend (day, project_id, feature, model, tokens) VALUES (current_date, 1, 'query', 'chat', 7)`,
    );
    const text = await (await fetch(metricsUrl)).text();
    for (const line of [
      /^memory_index_lag_seconds\{stage="embed"\} /m,
      /^memory_outbox_depth\{/m,
      /^memory_loop_runs\{.*blocked.*\} 1$/m,
      /^memory_model_tokens_today\{.*\} 7$/m,
    ])
      expect(text).toMatch(line);
  });

  test('is not backed up by a user who may read its tables and not its sequences', async () => {
    const url = new URL(operator.env.DATABASE_URL);
    const user = `reader_${url.pathname.slice(1)}`;
    const schemas = 'public, platform, memory, loops, gateway';
    await query(
      url.href,
      `CREATE USER ${user}; GRANT USAGE ON SCHEMA ${schemas} TO ${user}; GRANT SELECT ON ALL TABLES IN SCHEMA ${schemas} TO ${user}`,
    );
    url.username = user;
    const backUp = () => operator(['backup', 'create', '--cluster', 'read.gz'], { env: { DATABASE_URL: url.href } });
    expect((await backUp()).stderr).toContain('Grant it pg_read_all_data');
    await query(operator.env.DATABASE_URL, `GRANT pg_read_all_data TO ${user}`);
    expect((await backUp()).code).toBe(0);
  });

  describe('when it is backed up while it serves, and then stopped', () => {
    const seen = {};
    let ended, before, badBackups, refusals;

    beforeAll(async () => {
      const live = join(operator.cwd, 'live.backup.gz');
      // This makes Qdrant seem away, so that the backup holds a passage that waits for it.
      await query(
        operator.env.DATABASE_URL,
        `UPDATE memory.spaces SET collection = 'away'; UPDATE memory.vectors SET live = live`,
      );
      await operator.json(['backup', 'create', '--cluster', live]);
      seen.restoreWhileServing = (await operator(['backup', 'restore', '--cluster', '--replace', live])).stderr;

      const project = apiOf(gateway).project('late');
      await project.add('The first');
      const batch = project.addAll(Array.from({ length: 300 }, (_, index) => `Late note ${index}`));
      await eventually(async () => (await project.get('/status')).activeMemories > 1);
      ended = await Promise.all([gateway, services].map((child) => stop(child)));
      seen.storedAtStop = (await batch).filter(({ id }) => id);

      before = await cluster.dump();
      const whole = gunzipSync(readFileSync(live)).toString();
      badBackups = [
        [readFileSync(live).subarray(0, -100), 'damaged'],
        [gzipSync(whole.replace(/\{"rows":\d+\}\n$/, '')), 'cut short'],
        [gzipSync(whole.replace('"migrations":[', '"migrations":["Later",')), 'that version or a later one'],
      ];
      refusals = [];
      for (const [content] of badBackups) {
        writeFileSync(join(operator.cwd, 'bad.gz'), content);
        refusals.push(await operator(['backup', 'restore', '--cluster', '--replace', 'bad.gz']));
      }
      seen.dump = await cluster.dump();

      const own = cliWith({ MEMORY_HOME: laptop.home });
      seen.withoutReplace = (await own(['backup', 'restore', live])).stderr;
      seen.movedAside = (await own.json(['backup', 'restore', '--replace', live])).movedAside;
      await laptop.start({ MEMORY_EMBEDDING_MODEL: 'off' });
    });

    test('is not restored while its services run', () => {
      expect(seen.restoreWhileServing).toContain('Stop them all');
    });

    test('finishes the writes that are under way at SIGTERM', () => {
      expect(seen.storedAtStop).toHaveLength(300);
      expect(ended.filter(({ code }) => code !== 0)).toEqual([]);
    });

    test('is not changed by the restore of a bad backup', () => {
      expect(refusals).toMatchObject(
        badBackups.map(([, message]) => ({ code: 2, stderr: expect.stringContaining(message) })),
      );
      expect(seen.dump).toBe(before);
    });

    test("replaces the laptop's store only with --replace", () => {
      expect(seen.withoutReplace).toContain('--replace');
      expect(seen.movedAside).toContain('data.before');
    });

    test("has the cluster's memories once it is back on the laptop", async () => {
      expect(await apiOf(laptop).project('shop').texts('after the move', { limit: 1 })).toEqual([
        'Written after the move',
      ]);
    });
  });
});
