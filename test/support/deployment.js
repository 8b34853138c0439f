import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DUMP } from './dump.js';
import { copyEmptyStore, withPglite } from './empty-store.js';
import { CLI, scratchFolder, start, stop, untilPrinted } from './processes.js';
import { createDatabase, query, startNats } from './stores.js';

const EACH_APART = ['memory', 'agents', 'evals', 'loops', 'mcp-gateway'];
/** Tests that restart everything many times use two processes, because each takes seconds to start. */
export const IN_TWO = ['memory,agents,evals,loops', 'mcp-gateway'];

export async function startServer(args, env, port = 0) {
  const child = start(process.execPath, [CLI, ...args, '--port', String(port), '--json'], { env });
  const [line] = await untilPrinted(child, 'stdout', /^.*\n/);
  const { url, error } = JSON.parse(line);
  if (error) throw new Error(`memory ${args.join(' ')}: ${error.detail}`);
  return Object.assign(child, { url });
}

/** Starts the built product in one of its two modes. The result has the same methods in both. */
export async function deploy(mode, settings = {}, processesOfCluster = EACH_APART) {
  const home = scratchFolder('home');
  const deployment = mode === 'embedded' ? embedded(home) : await cluster(processesOfCluster);
  let processes = [];
  Object.assign(deployment, {
    home,
    async start(changed = {}) {
      processes = await deployment.launch({ MEMORY_HOME: home, ...settings, ...changed });
      Object.assign(deployment, { processes: [...processes], url: processes.at(-1)?.url });
    },
    async stop(signal) {
      return Promise.all(processes.splice(0).map((child) => stop(child, signal)));
    },
    /** Gives the unexpected errors in the log. A caller of the API sees only a reference to them. */
    errors: () =>
      (mode === 'embedded'
        ? [readFileSync(join(home, 'server.log'), 'utf8')]
        : processes.map(({ output }) => output.stderr)
      )
        .flatMap((log) => log.split('\n'))
        .filter((line) => line.includes('"level":"error"')),
    async restart(changed) {
      await deployment.stop();
      await deployment.start(changed);
    },
    async remove() {
      await deployment.stop();
      await deployment.nats?.stop();
    },
  });
  await deployment.start();
  return deployment;
}

function embedded(home) {
  copyEmptyStore(home);
  return {
    async launch(env) {
      const server = await startServer(['up'], env);
      this.token = JSON.parse(readFileSync(join(home, 'server.json'))).token;
      return [server];
    },
    /** The server must be stopped. */
    dump: async () =>
      (await withPglite('console.log((await database.query(process.argv[2])).rows[0].dump)', join(home, 'data'), DUMP))
        .stdout,
  };
}

async function cluster(processes) {
  const databaseUrl = await createDatabase(process.env.TEST_POSTGRES_URL);
  const nats = await startNats(process.env.TEST_NATS_SERVER);
  const token = randomBytes(24).toString('hex');
  const stores = {
    DATABASE_URL: databaseUrl,
    NATS_URL: nats.url,
    MEMORY_ADMIN_TOKEN: token,
    MEMORY_SECRET_KEY: token,
    // The tests keep both cores busy, so a process may be silent and alive.
    MEMORY_SILENCE_SECONDS: '60',
    MEMORY_QDRANT_SECONDS: '50',
    TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS,
    MEMORY_TEMPORAL_TASK_QUEUE: `loops-${token.slice(0, 8)}`,
  };
  return {
    token,
    nats,
    stores,
    launch: (env) =>
      Promise.all(processes.map((services) => startServer(['serve', '--service', services], { ...stores, ...env }))),
    dump: async () => (await query(databaseUrl, DUMP))[0].dump,
  };
}
