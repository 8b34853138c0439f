// Times writes to an embedded store with and without flushing. See docs/benchmarks.md.
import { loadavg } from 'node:os';
import { deploy } from '../test/support/deployment.js';
import { projectOn } from './project.js';
import { inScratch } from './report.js';
import { millisecondsOf, percentile } from './timing.js';

const writes = Number(process.argv[2] ?? 500);
const BATCH = 1000;

const NO_FLUSHING = `import fs from 'node:fs'; import { syncBuiltinESMExports } from 'node:module';
  fs.fsyncSync = fs.fdatasyncSync = () => {}; syncBuiltinESMExports();`;
const VARIANTS = {
  flushed: {},
  unflushed: { NODE_OPTIONS: `--import=data:text/javascript;base64,${btoa(NO_FLUSHING)}` },
};

let written = 0;
const memory = () => ({ text: `Worker ${++written} retries its queue ${written % 7} times before it pages anyone` });
const WORK = [
  ['one memory', writes, ({ call }) => call('/memories', memory())],
  [`${BATCH} memories`, 5, ({ call }) => call('/memories/batch', { memories: Array.from({ length: BATCH }, memory) })],
  ['a search', writes, ({ search }) => search('retries of the queue')],
];

await inScratch(async () => {
  const servers = [];
  try {
    for (const [name, settings] of Object.entries(VARIANTS))
      servers.push(Object.assign(await deploy('embedded', { MEMORY_EMBEDDING_MODEL: 'off', ...settings }), { name }));
    console.log(`Stores in ${servers[0].home}; set TMPDIR for another disk.`);
    for (const [what, rounds, work] of WORK) {
      const times = servers.map(() => []);
      // The two take turns, so that both meet the same load.
      for (let round = 0; round < rounds; round++)
        for (const [index, server] of servers.entries())
          times[index].push(await millisecondsOf(() => work(projectOn(server, 'timed'))));
      for (const [index, { name }] of servers.entries()) {
        const [median, slow] = [0.5, 0.95].map((share) => percentile(times[index], share).toFixed(1));
        console.log(`${what}, ${name}: median ${median} ms, p95 ${slow} ms, load ${loadavg()[0].toFixed(1)}`);
      }
    }
  } finally {
    await Promise.all(servers.map((server) => server.remove()));
  }
});
