import { accessSync, chmodSync, constants, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { deploy } from '../deployment.js';
import { makeEmptyStore } from '../empty-store.js';
import { startModelEndpoint } from '../model-endpoint.js';
import { eventually, scratchFolder } from '../processes.js';
import { findNats, findPostgres, findProgram, putSandboxOnPath } from '../programs.js';
import { startPostgres, startTemporal } from '../stores.js';

const MEMORY_RUNNER = 'sh agent.sh';
const ROOM_BYTES = 8 * 2 ** 30;

// Jest loads each project's set-up apart, and only for the projects that have tests to run.
const run = (globalThis.testRun ??= { cleanUps: [], shared: {} });

/** Starts a deployment in each of the modes for all the tests to share; each test works in a project of its own. */
export async function startServers(...modes) {
  try {
    run.scratch ??= makeScratch();
    if (modes.length === 0) return;
    [run.hasStores] = await Promise.all([run.hasStores ?? startStores(), makeEmptyStore()]);
    for (const mode of modes.filter((mode) => !run.shared[mode] && (mode === 'embedded' || run.hasStores))) {
      const { url, token, remove, errors, stores, home } = await deploy(mode, {
        MEMORY_RUNNER,
        // The sandbox then shows the folder that the server's home is in, as it would on a user's machine.
        MEMORY_RUNNER_PASS_ENV: 'TEST_SCRATCH',
        MEMORY_RUNNER_WRITABLE: (run.shared.writableByAgents ??= scratchFolder('agents')),
        MEMORY_LOOP_COALESCE_SECONDS: '2',
        DEEPSEEK_API_KEY: 'test-key',
        DEEPSEEK_BASE_URL: run.shared.modelEndpoint,
      });
      run.cleanUps.push(remove, () => errors().forEach((line) => console.error(`The ${mode} server logged: ${line}`)));
      const { TEMPORAL_ADDRESS, MEMORY_TEMPORAL_TASK_QUEUE } = stores ?? {};
      const runner = stores && { TEMPORAL_ADDRESS, MEMORY_TEMPORAL_TASK_QUEUE, MEMORY_RUNNER, MEMORY_URL: url };
      run.shared[mode] = { url, token, runner, home };
      await modelReady(url, token);
    }
    process.env.TEST_SERVERS = JSON.stringify(run.shared);
  } catch (error) {
    await stopServers();
    throw error;
  }
}

export default async function stopServers() {
  for (const cleanUp of run.cleanUps.splice(0).reverse()) await cleanUp();
  rmSync(run.scratch, { recursive: true, force: true });
}

/** Makes the scratch folder in memory if there is room, since installing the package writes very many files. */
function makeScratch() {
  let folder;
  try {
    const { bavail, bsize } = statfsSync('/dev/shm');
    if (bavail * bsize < ROOM_BYTES) throw new Error('No room');
    folder = mkdtempSync('/dev/shm/team-memory-test-');
    writeFileSync(join(folder, 'program'), '', { mode: 0o755 });
    accessSync(join(folder, 'program'), constants.X_OK);
  } catch {
    if (folder) rmSync(folder, { recursive: true });
    folder = scratchFolder('team-memory-test');
  }
  chmodSync(folder, 0o755);
  return (process.env.TEST_SCRATCH = folder);
}

async function startStores() {
  const endpoint = await startModelEndpoint();
  run.cleanUps.push(endpoint.stop);
  run.shared.modelEndpoint = endpoint.url;
  let bin;
  try {
    process.env.TEST_NATS_SERVER = await findNats();
    process.env.TEST_TEMPORAL = await findProgram('temporal');
    await putSandboxOnPath();
    bin = await findPostgres();
  } catch (error) {
    if (process.env.CI) throw new Error(`CI may not skip the cluster's tests, but ${error.message}`, { cause: error });
    process.env.TEST_NO_CLUSTER = error.message.split('\n')[0];
    console.error(`\nSkipping the cluster's tests: ${error.message}`);
    return false;
  }
  const [postgres, temporal] = await Promise.all([startPostgres(bin), startTemporal(process.env.TEST_TEMPORAL)]);
  run.cleanUps.push(postgres.stop, temporal.stop);
  process.env.TEST_POSTGRES_URL = postgres.url;
  process.env.TEST_TEMPORAL_ADDRESS = temporal.address;
  // Embedded servers find it there, and do not each install their own.
  process.env.PATH += delimiter + dirname(process.env.TEST_TEMPORAL);
  return true;
}

function modelReady(url, token) {
  return eventually(async () => {
    const reply = await fetch(`${url}/v1/projects/default/status`, { headers: { authorization: `Bearer ${token}` } });
    const { state, reason } = (await reply.json()).indexing.model;
    if (state === 'unavailable') throw new Error(`The tests need the real model, but ${reason}`);
    return state === 'ready';
  }, 'the embedding model');
}
