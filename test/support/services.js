import 'reflect-metadata';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Logger, Module } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { callerWithoutRole, operationNamed, parseInput, ProblemError } from '#contracts';
import { InProcessBus } from '#platform/bus/in-process-bus';
import { Rpc } from '#platform/bus/rpc';
import { Config, readSettings } from '#platform/config';
import { newToken } from '#platform/ids';
import { JsonLogger } from '#platform/logger';
import { ALL_MIGRATIONS, SERVICES, startApplication } from '../../server/application.ts';
import { SettingsFile } from '../../server/embedded/settings-file.ts';
import { openStore } from '../../server/embedded/store.ts';
import { ModelChild } from '../../services/memory/embedding/model-child.ts';
import { Spaces } from '../../services/memory/spaces/spaces.ts';
import { apiOf } from './api.js';
import { DUMP } from './dump.js';
import { copyEmptyStore, makeOnce } from './empty-store.js';
import { eventually, scratchFolder } from './processes.js';

ModelChild.program = pathToFileURL(process.env.TEST_MODEL_PROCESS);

const OWNER = { ...callerWithoutRole('owner'), kind: 'person', globalRole: 'admin', userModel: true };
const NO_TEMPORAL = 'Medium tests have no Temporal. Test a run in test/behaviour.';
const ABSENT = {
  unavailableReason: () => NO_TEMPORAL,
  reach: () => Promise.reject(new ProblemError('unavailable', NO_TEMPORAL)),
};

const openStoreIn = (home) => openStore(home, ALL_MIGRATIONS, () => undefined);

/** A run migrates one store, and each server gets a copy of it. */
export const migratedTemplate = () =>
  makeOnce(join(process.env.TEST_SCRATCH, 'migrated-home'), async (home) => {
    copyEmptyStore(home);
    await (await openStoreIn(home)).close();
  });

/** Starts the application with one more module, through which a test can reach any provider. */
async function startWithProviders(names, adapters) {
  let providers;
  class Probe {}
  const probe = { provide: Probe, inject: [ModuleRef], useFactory: (reference) => (providers = reference) };
  Module({ providers: [probe] })(Probe);
  const application = await startApplication(
    [...names.map((name) => SERVICES[name]), { module: Probe }],
    adapters,
    [0],
  );
  return { ...application, get: (type) => providers.get(type, { strict: false }) };
}

function inProcess({ services = ['memory', 'agents', 'evals', 'mcp-gateway'], settings = {}, model = false }) {
  const token = newToken();
  let store, application;

  const server = {
    token,
    /** Rows of a statement, on the one connection that the services use too. */
    sql: (text, parameters) => store.database.query(text, parameters),
    dump: async () => (await server.sql(DUMP))[0].dump,
    /** A Nest provider, by its class. */
    get: (type) => application.get(type),
    /** Calls an operation as another service would, with no gateway and so no check of permission. */
    call: (name, input = {}, context = {}) =>
      server.get(Rpc).call(name, parseInput(operationNamed(name).input, input), { caller: OWNER, ...context }),
    log: () => readFileSync(join(server.home, 'server.log'), 'utf8'),
    /** What it has logged as unexpected, which a caller gets only a reference to. */
    errors: () => server.log().match(/^.*"level":"error".*$/gm) ?? [],

    /** Opens the store again, as a server's start does, and starts the services. `changed` holds for this start alone. */
    async start(changed = {}) {
      if (store) await store.close();
      else {
        server.home = scratchFolder('home');
        cpSync(await migratedTemplate(), server.home, { recursive: true });
      }
      store = await openStoreIn(server.home);
      const environment = {
        MEMORY_MODEL_CACHE: process.env.MEMORY_MODEL_CACHE,
        HF_ENDPOINT: process.env.HF_ENDPOINT,
        MEMORY_EMBEDDING_MODEL: model ? undefined : 'off',
        MEMORY_SECRET_KEY: token,
        MEMORY_LOCAL_REPOSITORIES: 'true',
        ...(typeof settings === 'function' ? await settings() : settings),
        ...changed,
      };
      const config = new Config(readSettings(environment), server.home, token);
      Logger.overrideLogger(new JsonLogger(config.settings.MEMORY_LOG_LEVEL, join(server.home, 'server.log')));
      application = await startWithProviders(services, {
        config,
        database: store.database,
        bus: new InProcessBus(),
        temporal: ABSENT,
        runner: ABSENT,
        saved: new SettingsFile(server.home),
        files: { areReachable: false, erasePurged: () => Promise.resolve() },
      });
      server.url = application.url;
      if (model && !('MEMORY_EMBEDDING_MODEL' in changed)) await untilModelReady(server);
    },
    async stop() {
      await application?.close();
      application = undefined;
    },
    async restart(changed) {
      await server.stop();
      await server.start(changed);
    },
    async remove() {
      await server.stop();
      if (!store) return;
      await store.close();
      for (const line of server.errors()) console.error(`The services logged: ${line}`);
      rmSync(server.home, { recursive: true });
    },
  };
  server.api = apiOf(server);
  return server;
}

function untilModelReady(server) {
  return eventually(async () => {
    const { state, reason } = server.get(Spaces).serving.embedder.status();
    if (state === 'unavailable') throw new Error(`The tests need the real model, but ${reason}`);
    return state === 'ready';
  }, 'the embedding model');
}

/**
 * Runs services in this process, from their source, for the tests of the enclosing file or `describe`.
 *
 * - `services` names them. `api` needs `mcp-gateway`; without it, use `call`.
 * - `settings` are environment variables, or a function that gives them when the services start.
 * - `model` turns on the real embedding model. Without it, search is by keyword.
 */
export function useServices(options = {}) {
  const server = inProcess(options);
  beforeAll(() => server.start());
  afterAll(server.remove);
  return server;
}
