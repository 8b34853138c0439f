// One project at 100,000 and 1,000,000 memories, under one client and under 50. See docs/benchmarks.md.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { deploy } from '../test/support/deployment.js';
import { run } from '../test/support/processes.js';
import { findNats, findPostgres } from '../test/support/programs.js';
import { query, startPostgres, startQdrant } from '../test/support/stores.js';
import { shortTexts, stackOverflow } from './data.js';
import { multiply } from './multiply.js';
import { projectOn } from './project.js';
import { inScratch, report } from './report.js';
import { millisecondsOf, percentile } from './timing.js';

const SEED = 10_000;
const SECONDS = 15;
const WARM_UP_MS = 240_000;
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

/** With its children, and shared pages counted once. */
async function megabytesOf(pid) {
  const children = (await run('pgrep', ['-P', pid])).stdout.split('\n').filter(Boolean);
  const kilobytes = [pid, ...children].map((id) =>
    Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${id}/smaps_rollup`, 'utf8'))[1]),
  );
  return kilobytes.reduce((sum, size) => sum + size) / 1024;
}

async function measure(size, server, stores) {
  const project = projectOn(server, 'load');
  await project.embedded();
  const search = async (index) => {
    if ((await project.search(questions[index % questions.length])).mode !== 'hybrid')
      throw new Error('By keyword only');
  };
  console.error('Warming up…');
  // Until the vectors have been read in, a search scans them in Postgres, and slows that down.
  for (let index = 0, until = Date.now() + WARM_UP_MS; index < questions.length && Date.now() < until; index++)
    if ((await millisecondsOf(() => search(index).catch(() => {}))) > 600) await sleep(5000);
  report(`${size}, 1 client searching`, await underLoad(1, search));
  report(`${size}, 50 clients searching`, await underLoad(50, search));
  const parts = { memory: server.processes[0], gateway: server.processes[1], NATS: server.nats.process, ...stores };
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
  // Last, since a copy's keys follow those of the memories that there are.
  if (size === sizes.at(-1)) {
    const write = (index) =>
      project.call('/memories', { text: `Note ${index}: ${questions[index % questions.length]}` });
    report(
      `${size}, 50 clients, one request in ten a write`,
      await underLoad(50, (index) => (index % 10 ? search(index) : write(index))),
    );
  }
}

await inScratch(async () => {
  process.env.TEST_NATS_SERVER = await findNats();
  const postgres = await startPostgres(await findPostgres(), {
    settings: POSTGRES.flatMap((setting) => ['-c', setting]),
  });
  process.env.TEST_POSTGRES_URL = postgres.url;
  const qdrant = await startQdrant();
  let server;
  try {
    console.error(`Writing ${SEED} memories, with ${qdrant ? 'Qdrant' : 'pgvector, since no qdrant is on the PATH'}…`);
    server = await deploy('cluster', { QDRANT_URL: '', ...qdrant?.settings }, ['memory', 'mcp-gateway']);
    await projectOn(server, 'load').load(
      shortTexts(folder)
        .slice(0, SEED)
        .map((text) => ({ text })),
    );
    for (const size of sizes) {
      console.error(`Growing to ${size}…`);
      await server.stop();
      await multiply(server.stores.DATABASE_URL, SEED, size / SEED);
      await server.start();
      await measure(size, server, { Postgres: postgres.process, ...(qdrant && { Qdrant: qdrant.process }) });
    }
  } finally {
    await server?.remove();
    await Promise.all([postgres.kill(), qdrant?.kill()]);
  }
});
