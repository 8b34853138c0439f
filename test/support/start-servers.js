import { chmodSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { deploy } from './deployment.js';
import { startModelEndpoint } from './model-endpoint.js';
import { eventually, scratchFolder } from './processes.js';
import { findNats, findPostgres, findTemporal } from './programs.js';
import stopServers from './stop-servers.js';
import { startPostgres, startTemporal } from './stores.js';

/** Starts one deployment in each mode for all the tests to share; each test works in a project of its own. */
export default async function startServers() {
  process.env.TEST_SCRATCH = scratchFolder('team-memory-test');
  chmodSync(process.env.TEST_SCRATCH, 0o755);
  const cleanUps = (globalThis.cleanUps = []);
  try {
    const endpoint = await startModelEndpoint();
    cleanUps.push(endpoint.stop);
    const shared = { modelEndpoint: endpoint.url };
    for (const mode of (await startStores(cleanUps)) ? ['embedded', 'cluster'] : ['embedded']) {
      const { url, token, remove } = await deploy(mode, {
        MEMORY_LOOP_COALESCE_SECONDS: '2',
        DEEPSEEK_API_KEY: 'test-key',
        DEEPSEEK_BASE_URL: endpoint.url,
      });
      cleanUps.push(remove);
      shared[mode] = { url, token };
      await modelReady(url, token);
    }
    process.env.TEST_SERVERS = JSON.stringify(shared);
  } catch (error) {
    await stopServers();
    throw error;
  }
}

async function startStores(cleanUps) {
  let bin;
  try {
    process.env.TEST_NATS_SERVER = await findNats();
    process.env.TEST_TEMPORAL = await findTemporal();
    bin = await findPostgres();
  } catch (error) {
    if (process.env.CI) throw new Error(`CI may not skip the cluster's tests, but ${error.message}`, { cause: error });
    process.env.TEST_NO_CLUSTER = error.message.split('\n')[0];
    console.error(`\nSkipping the cluster's tests: ${error.message}`);
    return false;
  }
  const postgres = await startPostgres(bin);
  cleanUps.push(postgres.stop);
  process.env.TEST_POSTGRES_URL = postgres.url;
  // Embedded servers find it there, and do not each install their own.
  process.env.PATH += delimiter + dirname(process.env.TEST_TEMPORAL);
  const temporal = await startTemporal(process.env.TEST_TEMPORAL);
  cleanUps.push(temporal.stop);
  process.env.TEST_TEMPORAL_ADDRESS = temporal.address;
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
