import { randomBytes } from 'node:crypto';
import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { freePort, mustRun, scratchFolder, start, stop, untilAnswering, untilPrinted } from './processes.js';
import { onPath } from './programs.js';

const NOBODY = 65534;

/** Starts Postgres. With `login`, it asks for a password, as the official image does. */
export async function startPostgres(bin, { settings = [], login } = {}) {
  const folder = scratchFolder('postgres');
  // Postgres refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder };
  if (login) writeFileSync(join(folder, 'password'), login.password);
  const access = login
    ? ['-U', login.user, '-A', 'scram-sha-256', '--pwfile', 'password']
    : ['-U', 'postgres', '-A', 'trust'];
  await mustRun(join(bin, 'initdb'), ['-D', 'data', ...access, '-E', 'UTF8', '--no-locale', '--no-sync'], options);
  const port = await freePort();
  const args = ['-D', 'data', '-p', port, '-h', '127.0.0.1', '-k', '', ...settings];
  const url = `postgres://${login ? `${login.user}:${login.password}` : 'postgres'}@127.0.0.1:${port}`;
  // SIGQUIT ends all its processes at once, and the next start recovers as from a crash.
  return restartable(
    { url, port, stopWith: 'SIGINT', killWith: 'SIGQUIT' },
    join(bin, 'postgres'),
    args,
    options,
    (server) => untilPrinted(server, 'stderr', /ready to accept connections/),
  );
}

/** Starts a server that can be started again on the same port and folder. */
async function restartable(
  { stopWith = 'SIGTERM', killWith = 'SIGKILL', ...facts },
  program,
  args,
  options,
  untilReady,
) {
  const store = {
    ...facts,
    async start() {
      store.process = start(program, args, options);
      await untilReady(store.process);
    },
    stop: () => stop(store.process, stopWith),
    kill: () => stop(store.process, killWith),
  };
  await store.start();
  return store;
}

export async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

export async function createDatabase(postgresUrl) {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await query(`${postgresUrl}/postgres`, `CREATE DATABASE ${name}`);
  return `${postgresUrl}/${name}`;
}

/** Starts NATS with a password, because the bus's messages carry the caller's identity. */
export async function startNats(program) {
  const [port, password, folder] = [await freePort(), randomBytes(8).toString('hex'), scratchFolder('nats')];
  const args = ['-js', '-sd', folder, '-a', '127.0.0.1', '-p', port, '--user', 'memory', '--pass', password];
  return restartable({ folder, url: `nats://memory:${password}@127.0.0.1:${port}` }, program, args, {}, (server) =>
    untilPrinted(server, 'stderr', /Server is ready/),
  );
}

export async function startTemporal(program) {
  const port = await freePort();
  const args = ['server', 'start-dev', '--headless', '--log-level', 'error', '--ip', '127.0.0.1', '--port', port];
  args.push('--db-filename', join(scratchFolder('temporal'), 'temporal.db'));
  return restartable({ address: `127.0.0.1:${port}`, stopWith: 'SIGKILL' }, program, args, {}, (server) =>
    untilPrinted(server, 'stdout', /Server:/),
  );
}

/** No package registry has Qdrant, so this needs a `qdrant` on the PATH. Gives nothing without one. */
export async function startQdrant(settings = {}) {
  const program = onPath('qdrant');
  if (!program) return undefined;
  const [port, folder] = [await freePort(), scratchFolder('qdrant')];
  const env = {
    QDRANT__SERVICE__API_KEY: randomBytes(8).toString('hex'),
    QDRANT__TELEMETRY_DISABLED: 'true',
    ...settings,
    QDRANT__SERVICE__HOST: '127.0.0.1',
    QDRANT__SERVICE__HTTP_PORT: port,
    QDRANT__SERVICE__GRPC_PORT: await freePort(),
    QDRANT__LOG_LEVEL: 'WARN',
  };
  const url = `http://127.0.0.1:${port}`;
  const facts = { folder, port, settings: { QDRANT_URL: url, QDRANT_API_KEY: env.QDRANT__SERVICE__API_KEY } };
  return restartable(facts, program, [], { env, cwd: folder }, () => untilAnswering(`${url}/readyz`));
}
