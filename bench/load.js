// Measures search in one project at 100,000 and 1,000,000 memories, under one client and under 50. See docs/benchmarks.md.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { deploy, startServer } from '../test/support/deployment.js';
import { freePort, run, stop } from '../test/support/processes.js';
import { findNats, findPostgres } from '../test/support/programs.js';
import { query, startPostgres, startQdrant } from '../test/support/stores.js';
import { shortTexts, stackOverflow } from './data.js';
import { multiply } from './multiply.js';
import { asMember, projectOn } from './project.js';
import { inScratch, report } from './report.js';
import { millisecondsOf, percentile } from './timing.js';

const SEED = 10_000;
const SECONDS = 15;
/** Each memory has one of these tags. */
const TAGS = Array.from({ length: 10 }, (_, index) => `team-${index}`);
const SETTINGS = { QDRANT_URL: '' };
const POSTGRES = ['shared_buffers=4GB', 'maintenance_work_mem=1GB', 'max_wal_size=16GB', 'jit=off'];

const [folder, ...given] = process.argv.slice(2);
const sizes = given.length > 0 ? given.map(Number) : [100_000, 1_000_000];
if (!folder || sizes.some((size, index) => size % SEED !== 0 || size <= (sizes[index - 1] ?? 0))) {
  console.error(`Usage: npm run bench:load -- DATA_FOLDER [SIZE…], with growing multiples of ${SEED}`);
  process.exit(2);
}
const questions = stackOverflow(folder)[0].questions.map(({ query }) => query);

/** Each client sends its next request as soon as it has the last one's reply. */
async function underLoad(clients, request) {
  const [times, began] = [[], performance.now()];
  let [sent, failed] = [0, 0];
  await Promise.all(
    Array.from({ length: clients }, async () => {
      while (performance.now() < began + 1000 * SECONDS)
        times.push(await millisecondsOf(() => request(sent++).catch(() => failed++)));
    }),
  );
  const seconds = (performance.now() - began) / 1000;
  return {
    'a second': times.length / seconds,
    'p50 ms': percentile(times, 0.5),
    'p99 ms': percentile(times, 0.99),
    failed,
  };
}

/** Measures a process's memory with its children's, counting shared pages once. */
async function megabytesOf(pid) {
  const children = (await run('pgrep', ['-P', pid])).stdout.split('\n').filter(Boolean);
  const kilobytes = [pid, ...children].map((id) =>
    Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${id}/smaps_rollup`, 'utf8'))[1]),
  );
  return kilobytes.reduce((sum, size) => sum + size) / 1024;
}

/** Returns the seconds until a memory service has read the project in. Until then it is searched in Postgres. */
async function untilResident(metricsPort, began) {
  for (let calm = 0; calm < 2; await sleep(500)) {
    const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
    const isResident =
      /^memory_index_resident_bytes [1-9]/m.test(metrics) && /^memory_index_loading_projects 0/m.test(metrics);
    calm = isResident ? calm + 1 : 0;
  }
  return (performance.now() - began) / 1000 - 1;
}

async function startReplica(server) {
  const [port, began] = [await freePort(), performance.now()];
  const settings = { ...server.stores, ...SETTINGS, MEMORY_HOME: server.home, MEMORY_METRICS_PORT: String(port) };
  const replica = await startServer(['serve', '--service', 'memory'], settings);
  return Object.assign(replica, { untilResident: () => untilResident(port, began) });
}

async function measure(size, server, replicas, stores) {
  const project = projectOn(await asMember(server), 'load');
  const searchWith = (optionsOf) => async (index) => {
    if ((await project.search(questions[index % questions.length], optionsOf(index))).mode !== 'hybrid')
      throw new Error('By keyword only');
  };
  const search = searchWith(() => ({}));
  const warmUp = () => underLoad(50, search);
  replicas.push(await startReplica(server));
  await project.embedded();
  report(`${size}, after a start`, {
    'first search ms': await millisecondsOf(() => search(0).catch((error) => console.error(error.message))),
    'seconds until read in': await replicas[0].untilResident(),
  });
  await warmUp();
  report(`${size}, 1 client searching`, await underLoad(1, search));
  report(`${size}, 50 clients searching`, await underLoad(50, search));
  report(
    `${size}, 50 clients, with a tag filter`,
    await underLoad(
      50,
      searchWith((index) => ({ tags: [TAGS[index % TAGS.length]] })),
    ),
  );
  report(
    `${size}, 50 clients, with asOf`,
    await underLoad(
      50,
      searchWith(() => ({ asOf: new Date().toISOString() })),
    ),
  );
  const parts = { memory: replicas[0], gateway: server.processes[0], NATS: server.nats.process, ...stores };
  report(
    `${size}, MB`,
    Object.fromEntries(
      await Promise.all(Object.entries(parts).map(async ([name, { pid }]) => [name, await megabytesOf(pid)])),
    ),
  );
  report(`${size}, MB on disk`, {
    Postgres: Number(
      (await query(server.stores.DATABASE_URL, 'SELECT pg_database_size(current_database()) / 1e6 AS size'))[0].size,
    ),
  });

  replicas.push(await startReplica(server));
  await replicas[1].untilResident();
  await warmUp();
  report(`${size}, 50 clients searching two replicas`, await underLoad(50, search));
  await stop(replicas.pop());

  const write = (index) => project.call('/memories', { text: `Note ${index}: ${questions[index % questions.length]}` });
  report(
    `${size}, 50 clients, one request in ten a write`,
    await underLoad(50, (index) => (index % 10 ? search(index) : write(index))),
  );
  await stop(replicas.pop());
}

await inScratch(async () => {
  process.env.TEST_NATS_SERVER = await findNats();
  const postgres = await startPostgres(await findPostgres(), {
    settings: POSTGRES.flatMap((setting) => ['-c', setting]),
  });
  process.env.TEST_POSTGRES_URL = postgres.url;
  const qdrant = await startQdrant();
  Object.assign(SETTINGS, qdrant?.settings);
  const replicas = [];
  let server;
  try {
    console.error(`Writing ${SEED} memories, with ${qdrant ? 'Qdrant' : 'pgvector, since no qdrant is on the PATH'}…`);
    server = await deploy('cluster', SETTINGS, ['mcp-gateway']);
    replicas.push(await startReplica(server));
    await projectOn(server, 'load').load(
      shortTexts(folder)
        .slice(0, SEED)
        .map((text, index) => ({ text, tags: [TAGS[index % TAGS.length]] })),
    );
    await stop(replicas.pop());
    for (const size of sizes) {
      console.error(`Growing to ${size}…`);
      await multiply(server.stores.DATABASE_URL, SEED, size / SEED);
      await measure(size, server, replicas, { Postgres: postgres.process, ...(qdrant && { Qdrant: qdrant.process }) });
    }
  } finally {
    await Promise.all(replicas.map((replica) => stop(replica)));
    await server?.remove();
    await Promise.all([postgres.kill(), qdrant?.kill()]);
  }
});
