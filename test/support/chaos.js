import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startServer } from './deployment.js';
import { eventually, freePort, scratchFolder, stop } from './processes.js';
import { findNats, findPostgres, findProgram } from './programs.js';
import { createDatabase, query, startNats, startPostgres, startQdrant, startTemporal } from './stores.js';
import { PROJECT_PATH, request, startTraffic, textOf } from './traffic.js';

const SAMPLED = 10;

/** These options suit a run beside other tests, which keep both cores so busy that a live process may be silent. */
export const AMONG_TESTS = {
  isShort: true,
  awayMs: 1000,
  settings: { MEMORY_SILENCE_SECONDS: '15', MEMORY_QDRANT_SECONDS: '15' },
};

async function startCluster(cleanUps, settings) {
  const programs = [await findPostgres(), await findNats(), await findProgram('temporal')];
  const [postgres, nats, temporal, qdrant] = await Promise.all([
    startPostgres(programs[0]),
    startNats(programs[1]),
    startTemporal(programs[2]),
    startQdrant(),
  ]);
  cleanUps.push(...[postgres, nats, temporal, qdrant].flatMap((store) => store?.kill ?? []));
  const token = randomBytes(24).toString('hex');
  const env = {
    DATABASE_URL: await createDatabase(postgres.url),
    NATS_URL: nats.url,
    TEMPORAL_ADDRESS: temporal.address,
    QDRANT_URL: '',
    MEMORY_ADMIN_TOKEN: token,
    MEMORY_HOME: scratchFolder('home'),
    MEMORY_EMBEDDING_WORKERS: '0',
    ...qdrant?.settings,
    ...settings,
  };
  const logs = [];
  async function replica(service) {
    const port = await freePort();
    let child;
    const handle = {
      url: `http://127.0.0.1:${port}`,
      start: async () => logs.push((child = await startServer(['serve', '--service', service], env, port)).output),
      stop: () => stop(child),
      kill: () => stop(child, 'SIGKILL'),
    };
    await handle.start();
    cleanUps.push(handle.kill);
    return handle;
  }
  const replicas = await Promise.all(['gateway', 'gateway', 'memory', 'memory', 'loops,evals,agents'].map(replica));
  return { postgres, nats, temporal, qdrant, replicas, token, logs, databaseUrl: env.DATABASE_URL };
}

/** Lists each fault: the part that ends, how it ends, and which outcomes besides `ok` are allowed until it recovers. */
function faultsOf({ postgres, nats, temporal, qdrant, replicas: [gateway, , memory] }) {
  const wiping = (store, data) => async () => (
    await store.kill(),
    rmSync(join(store.folder, data), { recursive: true })
  );
  return [
    // A replica that has just started searches by keyword until its model has loaded.
    { name: 'a memory replica is stopped', part: memory, end: memory.stop, allowed: ['keywords'], isExtra: true },
    { name: 'a memory replica is killed', part: memory, allowed: ['unavailable', 'keywords'] },
    { name: 'a gateway is killed', part: gateway, allowed: ['no connection'] },
    { name: 'NATS is killed', part: nats, allowed: ['unavailable'] },
    {
      name: 'NATS loses its data',
      part: nats,
      end: wiping(nats, 'jetstream'),
      allowed: ['unavailable'],
      isExtra: true,
    },
    { name: 'Postgres is killed', part: postgres, allowed: ['unavailable', 'keywords'] },
    { name: 'Temporal is killed', part: temporal, allowed: [] },
    { name: 'Qdrant is killed', part: qdrant, allowed: ['keywords'] },
    {
      name: 'Qdrant loses its data',
      part: qdrant,
      end: wiping(qdrant, 'storage'),
      allowed: ['keywords'],
      isExtra: true,
    },
  ].filter(({ part }) => part);
}

/**
 * Ends and restarts each part in turn, under steady traffic. Reports figures for each fault, and gives all violations.
 * The vector index is a part of its own only with a `qdrant` on the PATH; pgvector goes with Postgres.
 * `only` names the one fault to cause.
 */
export async function runChaos({ isShort, only, awayMs, settings, report = () => {} }) {
  const cleanUps = [];
  try {
    const cluster = await startCluster(cleanUps, settings);
    const { replicas, token } = cluster;
    const urls = replicas.slice(0, 2).map(({ url }) => url);
    const ask = (...call) => request(urls[1], token, ...call);
    const traffic = startTraffic(urls, token, isShort ? { writers: 2, searchers: 1 } : { writers: 4, searchers: 4 });
    cleanUps.push(traffic.stop);
    const untilWell = async () => {
      for (const { url } of replicas)
        await eventually(
          async () => (await request(url, token, '/readyz')).reply?.status === 'ok',
          `${url} to be ready`,
        );
      const from = traffic.replies.length;
      await eventually(
        () => traffic.replies.length > from + 12 && traffic.replies.slice(-12).every(({ outcome }) => outcome === 'ok'),
        'requests to succeed',
      );
      // A request that a dead replica took may still be waiting, and it belongs to this fault.
      await Promise.all(traffic.underWay);
    };
    await untilWell();

    // In the short form other tests share the cores, so the model may be late for a search at any time.
    const [violations, runs] = [[], []];
    for (const { name, part, end = part.kill, allowed } of faultsOf(cluster).filter(({ name, isExtra }) =>
      only ? name === only : !(isShort && isExtra),
    )) {
      const from = traffic.replies.length;
      await end();
      const [run] = await Promise.all([
        ask(`${PROJECT_PATH}/loops/context_pack_refresh/runs`, { dryRun: true }),
        sleep(awayMs),
      ]);
      if (run.outcome === 'ok') runs.push(run.reply.id);
      await part.start();
      const back = performance.now();
      await untilWell();
      const replies = traffic.replies.slice(from);
      const counts = {};
      for (const { outcome } of replies) counts[outcome] = (counts[outcome] ?? 0) + 1;
      const slowestFailure = Math.max(0, ...replies.flatMap(({ outcome, ms }) => (outcome === 'ok' ? [] : ms)));
      report(name, {
        ...counts,
        'slowest of the others, ms': slowestFailure,
        'well again after, s': (performance.now() - back) / 1000,
      });
      for (const outcome of Object.keys(counts))
        if (!['ok', ...allowed, ...(isShort ? ['keywords'] : [])].includes(outcome))
          violations.push(`When ${name}, a request gave "${outcome}"`);
    }
    await traffic.stop();
    violations.push(...(await damageTo(cluster, ask, traffic.acknowledged, runs)));
    const errors = cluster.logs.flatMap(({ stderr }) =>
      stderr.split('\n').filter((line) => line.includes('"level":"error"')),
    );
    return { acknowledged: traffic.acknowledged.size, runs: runs.length, violations, errors };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

async function damageTo({ databaseUrl, qdrant, replicas }, ask, acknowledged, runs) {
  await eventually(async () => (await ask(`${PROJECT_PATH}/status`)).reply.indexing?.pending === 0, 'the index');
  await eventually(
    async () => (await query(databaseUrl, 'SELECT FROM memory.outbox')).length === 0,
    'the outbox to empty',
  );
  for (const id of runs)
    await eventually(async () => (await ask(`/v1/loops/runs/${id}`)).reply.finishedAt, `${id} to end`);
  // Only an event tells the gateway of a project's new name.
  const { token } = (
    await ask('/v1/tokens', { name: 'x', kind: 'agent', grants: [{ project: 'before', role: 'reader' }] })
  ).reply;
  await ask('/v1/projects/before', { slug: 'after' }, 'PATCH');
  await eventually(
    async () => (await request(replicas[0].url, token, '/v1/me')).reply.grants[0].project === 'after',
    'an event to arrive',
  );
  const stored = await query(
    databaseUrl,
    `SELECT id, external_id AS key, (SELECT count(*) FROM memory.vectors WHERE doc = v.doc)::int AS vectors,
       EXISTS (SELECT FROM memory.postings WHERE doc = v.doc) AS "hasTerms" FROM memory.versions v`,
  );
  const damage = [];
  const keys = new Map(stored.map(({ id, key }) => [id, key]));
  for (const [id, key] of acknowledged) if (keys.get(id) !== key) damage.push(`${key} was lost`);
  if (new Set(keys.values()).size !== stored.length) damage.push('A write was doubled');
  for (const { key, vectors, hasTerms } of stored) if (vectors !== 1 || !hasTerms) damage.push(`${key} is not indexed`);
  if (qdrant && (await ask('/v1/embeddings')).reply.index.points !== stored.length)
    damage.push('Qdrant differs from Postgres');
  for (const { id, key } of stored.filter((_, index) => index % Math.ceil(stored.length / SAMPLED) === 0)) {
    const { reply } = await ask(`${PROJECT_PATH}/search`, { query: textOf(key), mode: 'semantic', limit: 200 });
    if (reply.mode !== 'semantic' || !reply.results.some((result) => result.id === id))
      damage.push(`${key} is not found by meaning`);
  }
  for (const id of runs) {
    const { status, error } = (await ask(`/v1/loops/runs/${id}`)).reply;
    if (status !== 'succeeded') damage.push(`${id} ended as ${status}: ${error}`);
  }
  return damage;
}
