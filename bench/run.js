// Measures ranking, abstention and speed through the public API. See docs/benchmarks.md.
import { deploy } from '../test/support/deployment.js';
import { findNats, findPostgres } from '../test/support/programs.js';
import { createDatabase, startPostgres } from '../test/support/stores.js';
import { measureHooks, measureSuggestions } from './hooks.js';
import { startPeer } from './peer.js';
import { measureAbstention, measureSet, measureSetOnPeer } from './quality.js';
import { inScratch, report } from './report.js';
import { measureFootprint, measurePeer, measureProduct, withDetachedServer } from './speed.js';
import { checkTokens, measureManager } from './watchers.js';

const [folder, ...asked] = process.argv.slice(2);

async function inMode(mode, measure) {
  const server = await deploy(mode);
  try {
    await measure(server);
  } finally {
    await server.remove();
  }
}

async function withPeer(measure, { onPostgres = true } = {}) {
  const peer = await startPeer(onPostgres ? await createDatabase(process.env.TEST_POSTGRES_URL) : undefined);
  try {
    await measure(peer);
  } finally {
    await peer.stop();
  }
}

const PARTS = {
  quality: () =>
    inMode('cluster', async (server) => {
      for (const name of ['locomo', 'stackoverflow']) report(name, await measureSet(server, name, folder));
      report('declined', await measureAbstention(server, folder));
    }),
  'peer-quality': () =>
    withPeer(async (peer) => {
      for (const name of ['locomo', 'stackoverflow'])
        report(`mem0, ${name}`, await measureSetOnPeer(peer, name, folder));
    }),
  longmemeval: () =>
    inMode('cluster', async (server) => report('longmemeval', await measureSet(server, 'longmemeval', folder))),
  watchers: () =>
    inMode('cluster', async (server) => {
      report('tokens against jq', await checkTokens(server, folder));
      report('manager with 20 sessions', await measureManager(server, folder));
    }),
  suggestions: () =>
    inMode('cluster', async (server) => report('told unasked', await measureSuggestions(server, folder))),
  async hooks() {
    for (const mode of ['embedded', 'cluster'])
      await inMode(mode, async (server) => report(`${mode}, ms above bare Node`, await measureHooks(server, folder)));
  },
  async speed() {
    console.error('Timing embedded mode…');
    await withDetachedServer(async (server) => {
      report('embedded', await measureProduct(server, folder));
      if (process.platform === 'linux') report('embedded, at rest', await measureFootprint(server.home));
    });
    console.error('Timing cluster mode…');
    await inMode('cluster', async (server) => report('cluster', await measureProduct(server, folder)));
    console.error('Timing mem0…');
    await withPeer(async (peer) => report('mem0 on Postgres', await measurePeer(peer, folder)));
    await withPeer(async (peer) => report('mem0 on its default store', await measurePeer(peer, folder, 20)), {
      onPostgres: false,
    });
  },
};

if (!folder || asked.some((part) => !Object.hasOwn(PARTS, part))) {
  console.error(`Usage: npm run bench -- DATA_FOLDER [${Object.keys(PARTS).join('] [')}]`);
  process.exit(2);
}
await inScratch(async () => {
  process.env.TEST_NATS_SERVER = await findNats();
  const postgres = await startPostgres(await findPostgres());
  process.env.TEST_POSTGRES_URL = postgres.url;
  try {
    for (const part of asked.length > 0 ? asked : ['quality', 'speed']) await PARTS[part]();
  } finally {
    await postgres.stop();
  }
});
