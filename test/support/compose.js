import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, freePort, ROOT, run, scratchFolder, start, stop } from './processes.js';
import { findPostgres, findProgram } from './programs.js';
import { query, startPostgres, startQdrant } from './stores.js';

const isOwn = ({ image }) => image.startsWith('team-memory:');

/** Runs `docker-compose config` in a new folder, so that it does not read the developer's .env. */
export async function composeConfig(env) {
  const cwd = scratchFolder('compose');
  cpSync(join(ROOT, 'docker-compose.yml'), join(cwd, 'docker-compose.yml'));
  return run(await findProgram('docker-compose'), ['config', '--format', 'json'], { cwd, env });
}

/**
 * Runs each service's command and health check as processes, with its environment. Hosts become loopback, ports become
 * free ports, and volumes become scratch folders. QDRANT_URL is left out unless `qdrant` is on the PATH.
 */
export async function composeUp(services, image) {
  const [running, ports] = [[], {}];
  const down = () => Promise.all(running.map((end) => end()));
  const postgresBin = await findPostgres();
  const { POSTGRES_USER: user, POSTGRES_PASSWORD: password } = services.postgres.environment;
  const programs = {
    'nats-server': process.env.TEST_NATS_SERVER,
    temporal: process.env.TEST_TEMPORAL,
    pg_isready: join(postgresBin, 'pg_isready'),
  };

  async function launch(name, { command, environment = {}, volumes = [], healthcheck }) {
    const isOurs = isOwn(services[name]);
    const own = (ports[name] ??= {
      4222: await freePort(),
      8222: await freePort(),
      7233: await freePort(),
      7411: await freePort(),
    });
    const folders = Object.fromEntries(volumes.map(({ target }) => [target, scratchFolder('volume')]));
    const local = (text) =>
      Object.entries(folders)
        .reduce(
          (changed, [target, folder]) => (changed.startsWith(target) ? changed.replace(target, folder) : changed),
          text,
        )
        .replace(/\b([a-z]+):(\d{4})\b/, (_, host, port) => `127.0.0.1:${ports[host]?.[port]}`)
        .replace(/^0\.0\.0\.0$/, '127.0.0.1')
        .replace(/(?<=^|[:/])\d{4}(?=$|\/)/, (port) => own[port] ?? port);
    const settings = Object.entries({ ...(isOurs && image.env), ...environment }).filter(
      ([key]) => key !== 'QDRANT_URL' || ports.qdrant,
    );
    const env = { QDRANT_URL: '', ...Object.fromEntries(settings.map(([key, value]) => [key, local(value)])) };
    let child;
    if (isOurs) {
      const asUser = process.getuid() === 0 ? { uid: image.uid, gid: image.gid } : {};
      // Nothing answers at this address, so the service must use the model in the image.
      const offline = {
        HF_ENDPOINT: `http://127.0.0.1:${await freePort()}`,
        HOME: image.env.MEMORY_HOME,
        NODE_EXTRA_CA_CERTS: undefined,
      };
      child = start(image.program, command, { ...asUser, cwd: image.cwd, env: { ...env, ...offline } });
    } else if (name === 'nats') child = start(programs[command[0]], command.slice(1).map(local), { env });
    else if (name === 'temporal') child = start(programs.temporal, command.map(local), { env });
    if (child) running.push(() => stop(child, 'SIGKILL'));
    const [check, ...args] = healthcheck.test.slice(1).map(local);
    await eventually(async () => {
      if (child && (child.exitCode ?? child.signalCode) !== null)
        throw new Error(`${name} ended: ${child.output.stderr}`);
      // A check is a process too, so it is not tried while the service is still loading.
      return (!isOurs || child.output.stdout) && (await run(programs[check] ?? check, args)).code === 0;
    }, `${name} to be healthy`);
  }

  try {
    const postgres = await startPostgres(postgresBin, {
      settings: services.postgres.command.slice(1),
      login: { user, password },
    });
    const qdrant = await startQdrant(services.qdrant.environment);
    running.push(postgres.stop, ...(qdrant ? [qdrant.kill] : []));
    await query(`${postgres.url}/postgres`, `CREATE DATABASE ${user}`);
    Object.assign(ports, { postgres: { 5432: postgres.port } }, qdrant && { qdrant: { 6333: qdrant.port } });
    const wanted = Object.entries(services).filter(([name]) => name !== 'qdrant' || qdrant);
    for (const areOurs of [false, true]) {
      const launches = wanted
        .filter(([, service]) => isOwn(service) === areOurs)
        .map(([name, service]) => launch(name, service));
      // Every launch must settle first, or the clean-up would miss a process that is still starting.
      await Promise.allSettled(launches).then(() => Promise.all(launches));
    }
    return { url: `http://127.0.0.1:${ports['mcp-gateway'][7411]}`, hasQdrant: !!qdrant, down };
  } catch (error) {
    await down();
    throw error;
  }
}
