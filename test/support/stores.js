import { randomBytes } from 'node:crypto';
import { chownSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { freePort, mustRun, scratchFolder, start, stop, untilPrinted } from './processes.js';

const NOBODY = 65534;

export async function startPostgres(bin) {
  const folder = scratchFolder('postgres');
  // Postgres refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder };
  await mustRun(
    join(bin, 'initdb'),
    ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );
  const port = await freePort();
  const server = start(join(bin, 'postgres'), ['-D', 'data', '-p', port, '-h', '127.0.0.1', '-k', ''], options);
  await untilPrinted(server, 'stderr', /ready to accept connections/);
  return { url: `postgres://postgres@127.0.0.1:${port}`, stop: () => stop(server, 'SIGINT') };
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

/** With a password, since identity travels in the bus's messages. */
export async function startNats(program) {
  const [port, password, folder] = [await freePort(), randomBytes(8).toString('hex'), scratchFolder('nats')];
  let server;
  const nats = {
    url: `nats://memory:${password}@127.0.0.1:${port}`,
    async start() {
      server = start(program, [
        '-js',
        '-sd',
        folder,
        '-a',
        '127.0.0.1',
        '-p',
        port,
        '--user',
        'memory',
        '--pass',
        password,
      ]);
      await untilPrinted(server, 'stderr', /Server is ready/);
    },
    stop: () => stop(server),
  };
  await nats.start();
  return nats;
}

/** On a file, so that it can be stopped and started again. */
export async function startTemporal(program) {
  const [port, folder] = [await freePort(), scratchFolder('temporal')];
  let server;
  const temporal = {
    address: `127.0.0.1:${port}`,
    async start() {
      const options = ['--headless', '--log-level', 'error', '--ip', '127.0.0.1', '--port', port];
      server = start(program, ['server', 'start-dev', ...options, '--db-filename', join(folder, 'temporal.db')]);
      await untilPrinted(server, 'stdout', /Server:/);
    },
    stop: () => stop(server, 'SIGKILL'),
  };
  await temporal.start();
  return temporal;
}
