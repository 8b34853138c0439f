import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, mustRun, scratchFolder } from '../test/support/processes.js';
import { shortTexts, stackOverflow } from './data.js';
import { asMember, projectOn } from './project.js';
import { environmentFor, millisecondsOf, percentile, timeEach } from './timing.js';

const MEMORIES = 10_000;
const QUERIES = 120;
const IDLE_SECONDS = 10;
/** This wait lets the vacuum that follows a load finish. */
const SETTLE_MS = 8000;

function workload(folder) {
  const texts = shortTexts(folder);
  const queries = stackOverflow(folder)[0].questions.map(({ query }) => query);
  return {
    texts: texts.slice(0, MEMORIES),
    later: texts.slice(MEMORIES),
    warmUp: queries.slice(-20),
    idle: queries.slice(0, QUERIES),
    busy: queries.slice(QUERIES, 2 * QUERIES),
  };
}

/** Starts the server in the background, as a user's first command does. */
export async function withDetachedServer(measure) {
  const home = scratchFolder('home');
  const memory = (...args) => mustRun(process.execPath, [CLI, ...args], { env: { MEMORY_HOME: home } });
  await memory('up', '--detach', '--port', '0');
  try {
    await measure({ ...JSON.parse(readFileSync(join(home, 'server.json'))), home });
  } finally {
    await memory('down');
  }
}

export async function measureProduct(server, folder) {
  const { texts, later, warmUp, idle, busy } = workload(folder);
  const memoriesOf = (list) => list.map((text) => ({ text }));
  const member = await asMember(server);
  const [small, large] = [projectOn(member, 'small'), projectOn(member, 'large')];
  await small.load(memoriesOf(texts.filter((_, index) => index % 10 === 0)));
  const loadMs = await millisecondsOf(() => large.load(memoriesOf(texts)));
  await sleep(SETTLE_MS);
  await timeEach(warmUp, large.search);
  const [smallTimes, idleTimes] = [await timeEach(idle, small.search), await timeEach(idle, large.search)];

  await large.add(memoriesOf(later));
  const busyTimes = await timeEach(busy, large.search);
  await large.embedded();
  await sleep(SETTLE_MS);

  const env = { ...environmentFor(server), MEMORY_PROJECT: 'large' };
  const [command, bareNode] = [
    await timeEach(warmUp, (query) => mustRun(process.execPath, [CLI, 'search', '--', query], { env })),
    await timeEach(warmUp, () => mustRun(process.execPath, ['-e', '0'], { env })),
  ];
  return {
    medianMs: percentile(idleTimes, 0.5),
    medianAt1000Ms: percentile(smallTimes, 0.5),
    p95Ms: percentile(idleTimes, 0.95),
    p95WhileEmbeddingMs: percentile(busyTimes, 0.95),
    loadedPerSecond: MEMORIES / (loadMs / 1000),
    commandMs: percentile(command, 0.5),
    bareNodeMs: percentile(bareNode, 0.5),
  };
}

export async function measurePeer(peer, folder, queries = QUERIES) {
  const { texts, warmUp, idle } = workload(folder);
  const loadMs = await millisecondsOf(() => peer.load(texts));
  if ((await peer.search(texts[0]))[0]?.memory !== texts[0])
    throw new Error('mem0 does not find what it stored, so its times would mean nothing.');
  await timeEach(warmUp.slice(0, queries / 4), peer.search);
  const times = await timeEach(idle.slice(0, queries), peer.search);
  return {
    medianMs: percentile(times, 0.5),
    p95Ms: percentile(times, 0.95),
    loadedPerSecond: MEMORIES / (loadMs / 1000),
  };
}

/** Measures the embedded server and its model's process together, from Linux's /proc. */
export async function measureFootprint(home) {
  const { pid } = JSON.parse(readFileSync(join(home, 'server.json')));
  const pids = [pid, ...readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ')];
  const total = (file, read) => pids.reduce((sum, id) => sum + read(readFileSync(`/proc/${id}/${file}`, 'utf8')), 0);
  const ticks = () =>
    total('stat', (stat) =>
      stat
        .split(') ')[1]
        .split(' ')
        .slice(11, 13)
        .reduce((sum, field) => sum + Number(field), 0),
    );
  const before = ticks();
  await sleep(IDLE_SECONDS * 1000);
  // A tick is a hundredth of a second.
  return {
    idlePercentOfCore: (ticks() - before) / IDLE_SECONDS,
    residentMb: total('status', (status) => Number(/VmRSS:\s*(\d+)/.exec(status)[1])) / 1024,
  };
}
