import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { jest } from '@jest/globals';
import { NEVER, throwError } from 'rxjs';
import { callerWithoutRole } from '#contracts';
import { Bus } from '#platform/bus/bus';
import { Consumers } from '#platform/bus/consumers';
import { Rpc } from '#platform/bus/rpc';
import { readSettings } from '#platform/config';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { MAX_ATTEMPTS } from '#platform/queues/retry-rule';
import { checkEvents } from '../../cli/doctor.ts';
import { createBackup } from '../../server/backup/create.ts';
import { restoreBackup } from '../../server/backup/restore.ts';
import { ModelChild } from '../../services/memory/embedding/model-child.ts';
import { modelFilesOf } from '../../services/memory/embedding/model-files.ts';
import { AutomaticLearning } from '../../services/memory/learning/automatic-learning.ts';
import { PairFinder } from '../../services/memory/pairs/pair-finder.ts';
import { AbandonedCollections } from '../../services/memory/qdrant/abandoned-collections.ts';
import { CONFLICT } from '../support/loops.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { useServices } from '../support/services.js';

const errorsOf = async (project) => (await project.get('/activity?level=error')).activity;
afterEach(() => jest.restoreAllMocks());

describe('without the agents service', () => {
  const server = useServices({ services: ['memory', 'mcp-gateway'], settings: { MEMORY_LEARNING: 'auto' } });
  const { api, sql } = server;
  const doctor = (as = api) => checkEvents({ listFailedEvents: () => as.get('/v1/failed-events') });

  /** Brings each retry forward, until the condition holds. */
  async function retriedUntil(condition) {
    const consumers = server.get(Consumers);
    await consumers.loop.stop();
    await eventually(async () => {
      await sql('UPDATE platform.failed_events SET due_at = now() WHERE due_at IS NOT NULL');
      await consumers.retryNext();
      return condition();
    });
  }

  // These tests follow one event in order, from its first failure to its delivery.
  describe('an event that its consumer keeps failing on', () => {
    const [failedOn, handled] = [[], []];
    let project;

    beforeAll(async () => {
      project = api.project();
      await server.get(Consumers).consume('fussy', async ({ type, id }) => {
        if (type !== 'memory.deleted') return void handled.push(type);
        failedOn.push(id);
        throw new Error('Cannot take it');
      });
      const { id } = await project.add('Deploys go out on Tuesdays');
      await project.delete(`/memories/${id}`);
      await project.post('/purge', { id });
    });

    test('holds up no later event', async () => {
      await eventually(() => handled.includes('memory.purged'));
      expect(handled).not.toContain('memory.deleted');
    });

    test('is a warning in doctor while it is retried', async () => {
      expect(await doctor()).toEqual(['warn', expect.stringContaining('1 retrying (memory.deleted for fussy)')]);
    });

    test('is parked after eight attempts', async () => {
      await retriedUntil(async () => (await errorsOf(project)).some(({ kind }) => kind === 'event.parked'));
      expect(failedOn).toHaveLength(8);
    });

    test('is a failure in doctor once it is parked', async () => {
      expect(await doctor()).toEqual(['fail', expect.stringContaining('1 parked (memory.deleted for fussy)')]);
    });

    test('is counted in the metrics', async () => {
      const metrics = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${server.token}` } });
      expect(await metrics.text()).toContain('memory_failed_events{consumer="fussy",state="parked"} 1');
    });

    test("is hidden from another project's admin", async () => {
      const other = api.project();
      await other.add('Another project');
      expect((await doctor(await api.issue({ grants: [{ project: other.slug, role: 'admin' }] })))[0]).toBe('ok');
    });

    test('is delivered after a restart', async () => {
      await server.restart();
      await server.get(Consumers).consume('fussy', async ({ id }) => void handled.push(id));
      await retriedUntil(async () => (await doctor())[0] === 'ok');
      expect(handled).toContain(failedOn[0]);
    });
  });

  test("a project's earlier name that failed is not delivered after its later one", async () => {
    const event = { type: 'project.updated', projectId: 0, memoryIds: [] };
    await server.get(Consumers).consume('names', async ({ project }) => {
      if (project === 'earlier') throw new Error('Cannot take it');
    });
    await server.get(Bus).publish({ ...event, id: 'e_1', project: 'earlier', at: '2025-01-01T00:00:00.000Z' });
    expect((await doctor())[0]).toBe('warn');
    await server.get(Bus).publish({ ...event, id: 'e_2', project: 'later', at: '2025-01-02T00:00:00.000Z' });
    expect((await doctor())[0]).toBe('ok');
  });

  describe('a failed call', () => {
    const call = () => server.call('recordedCommands', { projectId: 1 });
    const breakBus = () =>
      jest.spyOn(server.get(Bus).client, 'send').mockReturnValue(throwError(() => new Error('Permissions Violation')));

    test('names the service that is absent', async () => {
      await expect(call()).rejects.toThrow('agents service does not answer');
    });

    test('points to the log, where its cause is, if the bus refused it', async () => {
      breakBus();
      await expect(call()).rejects.toMatchObject({ code: 'unavailable', message: expect.stringContaining('log has') });
      expect(server.log()).toMatch(/recordedCommands failed: Permissions Violation/);
    });

    test('names NATS if that is away', async () => {
      breakBus();
      jest.spyOn(server.get(Bus), 'isConnected').mockReturnValue(false);
      await expect(call()).rejects.toThrow('NATS cannot be reached');
    });
  });

  test('a call that runs out of time says that it may still be carried out', async () => {
    const rpc = new Rpc({ client: { send: () => NEVER } }, { wrap: async (content) => ({ content }) });
    jest.useFakeTimers();
    const failure = rpc.call('memoryFeatures', {}, { caller: callerWithoutRole('ann') }).catch((error) => error);
    await jest.advanceTimersByTimeAsync(60_000).finally(() => jest.useRealTimers());
    expect((await failure).message).toContain('may still');
  });

  test('the activity log keeps an entry that Postgres refused until it can be inserted', async () => {
    const project = api.project();
    await project.add('Deploys go out on Tuesdays');
    await sql(`ALTER TABLE memory.activity ADD CONSTRAINT refusing CHECK (kind <> 'kept')`);
    server.get(Failures).report({ kind: 'kept', message: 'With \0 and half of \ud83d' });
    const kept = async () => (await errorsOf(project)).filter(({ kind }) => kind === 'kept');
    expect(await kept()).toEqual([]);
    await sql('ALTER TABLE memory.activity DROP CONSTRAINT refusing');
    expect(await kept()).toHaveLength(1);
  });

  describe('learning from a transcript that cannot be read', () => {
    const session = async () =>
      (await sql('SELECT tries, due_at IS NULL AS "isParked" FROM memory.learning_sessions'))[0];
    const breakCalls = () => jest.spyOn(server.get(Rpc), 'call').mockRejectedValue(new Error('Cannot take it'));
    afterEach(() => sql('DELETE FROM memory.learning_sessions'));

    /** Makes a session's first, second and last attempts, and returns the project's errors that they added. */
    async function errorsOfAttempts(beforeAttempts) {
      const project = api.project();
      await project.add('Deploys go out on Tuesdays');
      const learning = server.get(AutomaticLearning);
      await learning.loop.stop();
      await sql(
        `INSERT INTO memory.learning_sessions (session_id, project_id) SELECT 's_1', id FROM memory.projects WHERE slug = $1`,
        [project.slug],
      );
      const earlier = await errorsOf(project);
      beforeAttempts?.();
      for (const tries of [0, 1, MAX_ATTEMPTS - 1]) {
        await sql('UPDATE memory.learning_sessions SET due_at = now(), tries = $1', [tries]);
        await learning.round();
      }
      jest.restoreAllMocks();
      return (await errorsOf(project)).filter(({ id }) => !earlier.some((error) => error.id === id));
    }

    test('reports only its first failure and its last', async () => {
      const errors = await errorsOfAttempts(breakCalls);
      expect(errors).toMatchObject([
        { kind: 'learning.failed', message: expect.stringContaining('memory reflect s_1') },
        { kind: 'learning.parked' },
        { kind: 'learning.failed', message: expect.stringContaining('tried again') },
      ]);
    });

    test('is parked after its last attempt', async () => {
      await errorsOfAttempts(breakCalls);
      expect(await session()).toEqual({ tries: MAX_ATTEMPTS, isParked: true });
    });

    test('is not parked while the agents service is away', async () => {
      await errorsOfAttempts();
      expect(await session()).toEqual({ tries: MAX_ATTEMPTS, isParked: false });
    });
  });

  describe('a memory whose check for pairs fails', () => {
    async function projectWithOddMemory() {
      const project = api.project();
      const finder = server.get(PairFinder);
      const pairsOf = finder.pairsOf.bind(finder);
      jest
        .spyOn(finder, 'pairsOf')
        .mockImplementation((memories) =>
          memories[0].text === 'Odd one' ? Promise.reject(new Error('Cannot take it')) : pairsOf(memories),
        );
      await project.addAll(['Odd one', ...CONFLICT]);
      await eventually(async () => (await project.proposals()).length > 0);
      return project;
    }

    test('holds up no other check', async () => {
      expect(await (await projectWithOddMemory()).proposals()).toHaveLength(1);
    });

    test('is reported', async () => {
      expect((await errorsOf(await projectWithOddMemory())).map(({ kind }) => kind)).toContain('pairs.failed');
    });
  });

  describe('a restore', () => {
    let database, notes;

    beforeAll(async () => {
      database = server.get(Database);
      await server.stop();
      const file = join(scratchFolder(), 'store.backup.gz');
      await sql(
        `INSERT INTO memory.spaces (identity, name, choice, state, collection) VALUES ('m', 'm', '{}', 'serving', 'theirs')`,
      );
      await createBackup(database, file, () => undefined);
      await sql(`UPDATE memory.spaces SET collection = 'ours'`);
      ({ notes } = await restoreBackup(database, file, () => undefined));
    });

    test('names the Qdrant collection of the deployment that was backed up', () => {
      expect(notes).toEqual([expect.stringContaining('collection theirs')]);
    });

    test("has only the replaced store's collection dropped", async () => {
      // No registry has Qdrant, so a set of names stands for its collections.
      const held = new Set(['ours', 'theirs']);
      await new AbandonedCollections(database, {
        has: (name) => held.has(name),
        drop: (name) => held.delete(name),
      }).dropAll();
      expect([...held]).toEqual(['theirs']);
      expect(await sql('SELECT FROM memory.abandoned_collections')).toEqual([]);
    });
  });
});

describe('a text that the local model fails on', () => {
  const { program } = ModelChild;
  afterAll(() => (ModelChild.program = program));

  /** The real model, with a word whose token it has no vector for, in a process that dies on another word. */
  async function flawedModel() {
    const files = modelFilesOf(undefined, undefined, readSettings(process.env));
    await files.fetch(() => undefined);
    const folder = scratchFolder('model');
    cpSync(files.folder, folder, { recursive: true, dereference: true });
    const tokenizer = JSON.parse(readFileSync(join(folder, 'tokenizer.json')));
    tokenizer.model.vocab.unembeddable = 99_999;
    writeFileSync(join(folder, 'tokenizer.json'), JSON.stringify(tokenizer));
    writeFileSync(
      join(folder, 'dying.mjs'),
      `import '${program}';
       process.prependListener('message', ({ texts }) => texts.join().includes('lethal') && process.kill(process.pid, 'SIGKILL'));`,
    );
    ModelChild.program = pathToFileURL(join(folder, 'dying.mjs'));
    return { MEMORY_EMBEDDING_MODEL: folder };
  }
  const { api } = useServices({ services: ['memory', 'mcp-gateway'], model: true, settings: flawedModel });

  async function indexedAround(word) {
    const project = api.project();
    const [, bad] = await project.addAll([
      'Deploys go out on Tuesdays',
      `This one is ${word}`,
      'Invoices are sent as PDF',
    ]);
    await project.indexed();
    // The model may be starting again after another attempt at the text.
    const { results } = await eventually(async () => {
      const reply = await project.search('billing documents', { mode: 'semantic', limit: 1 });
      return reply.mode === 'semantic' && reply;
    });
    expect(results.map(({ text }) => text)).toEqual(['Invoices are sent as PDF']);
    const errors = await errorsOf(project);
    expect(errors.filter(({ kind }) => kind === 'embedding.failed')).toMatchObject([
      { message: expect.stringContaining(`${bad.id} is found by keyword only`) },
    ]);
    return errors.map(({ kind }) => kind);
  }

  test('does not close the model', async () => {
    expect(await indexedAround('unembeddable')).not.toContain('embedding.unavailable');
  });

  test('holds up no other text even if the model dies on it', async () => {
    expect(await indexedAround('lethal')).toContain('embedding.unavailable');
  });
});
