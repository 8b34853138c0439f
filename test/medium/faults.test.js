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

  test('an event that its consumer keeps failing on holds up no other, is parked and shown, and is tried at the next start', async () => {
    const project = api.project();
    const [failedOn, handled] = [[], []];
    await server.get(Consumers).consume('fussy', async ({ type, id }) => {
      if (type !== 'memory.deleted') return void handled.push(type);
      failedOn.push(id);
      throw new Error('Cannot take it');
    });
    const { id } = await project.add('Deploys go out on Tuesdays');
    await project.delete(`/memories/${id}`);
    await project.post('/purge', { id });
    await eventually(() => handled.includes('memory.purged'));
    expect(await doctor()).toEqual(['warn', expect.stringContaining('1 retrying (memory.deleted for fussy)')]);

    await retriedUntil(async () => (await errorsOf(project)).some(({ kind }) => kind === 'event.parked'));
    expect(failedOn).toHaveLength(8);
    expect(await doctor()).toEqual(['fail', expect.stringContaining('1 parked (memory.deleted for fussy)')]);
    const metrics = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${server.token}` } });
    expect(await metrics.text()).toContain('memory_failed_events{consumer="fussy",state="parked"} 1');
    const other = api.project();
    await other.add('Another project');
    expect((await doctor(await api.issue({ grants: [{ project: other.slug, role: 'admin' }] })))[0]).toBe('ok');

    await server.restart();
    await server.get(Consumers).consume('fussy', async ({ id }) => void handled.push(id));
    await retriedUntil(async () => (await doctor())[0] === 'ok');
    expect(handled).toContain(failedOn[0]);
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

  test('a failed call says whether the service is absent, the bus is away or something else failed, and logs the cause', async () => {
    const call = () => server.call('recordedCommands', { projectId: 1 });
    await expect(call()).rejects.toThrow('agents service does not answer');
    jest.spyOn(server.get(Bus).client, 'send').mockReturnValue(throwError(() => new Error('Permissions Violation')));
    await expect(call()).rejects.toMatchObject({ code: 'unavailable', message: expect.stringContaining('log has') });
    expect(server.log()).toMatch(/recordedCommands failed: Permissions Violation/);
    jest.spyOn(server.get(Bus), 'isConnected').mockReturnValue(false);
    await expect(call()).rejects.toThrow('NATS cannot be reached');
  });

  test('a call that runs out of time says that it may still be carried out', async () => {
    const rpc = new Rpc({ client: { send: () => NEVER } }, { wrap: async (content) => ({ content }) });
    jest.useFakeTimers();
    const failure = rpc.call('memoryFeatures', {}, { caller: callerWithoutRole('ann') }).catch((error) => error);
    await jest.advanceTimersByTimeAsync(60_000).finally(() => jest.useRealTimers());
    expect((await failure).message).toContain('may still');
  });

  test('the activity log keeps what it could not insert, and can be read meanwhile', async () => {
    const project = api.project();
    await project.add('Deploys go out on Tuesdays');
    await sql(`ALTER TABLE memory.activity ADD CONSTRAINT refusing CHECK (kind <> 'kept')`);
    server.get(Failures).report({ kind: 'kept', message: 'With \0 and half of \ud83d' });
    const kept = async () => (await errorsOf(project)).filter(({ kind }) => kind === 'kept');
    expect(await kept()).toEqual([]);
    await sql('ALTER TABLE memory.activity DROP CONSTRAINT refusing');
    expect(await kept()).toHaveLength(1);
  });

  test('learning reports its first failure on a transcript that it cannot read, and says when it gives up', async () => {
    const project = api.project();
    await project.add('Deploys go out on Tuesdays');
    await sql(
      `INSERT INTO memory.learning_sessions (session_id, project_id, due_at) SELECT 's_1', id, now() FROM memory.projects WHERE slug = $1`,
      [project.slug],
    );
    const learning = server.get(AutomaticLearning);
    await learning.loop.stop();
    for (const tries of [0, 1, MAX_ATTEMPTS - 1]) {
      await sql('UPDATE memory.learning_sessions SET due_at = now(), tries = $1', [tries]);
      await learning.round();
    }
    expect(
      (await errorsOf(project)).filter(({ kind }) => kind === 'learning.failed').map(({ message }) => message),
    ).toEqual([expect.stringContaining('memory reflect s_1'), expect.stringContaining('tried again')]);
  });

  test('a memory whose check for pairs fails is reported, and the check of the others goes on', async () => {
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
    expect((await errorsOf(project)).map(({ kind }) => kind)).toContain('pairs.failed');
  });

  test("a restore has the replaced store's Qdrant collection dropped, and only names another deployment's", async () => {
    const database = server.get(Database);
    await server.stop();
    const file = join(scratchFolder(), 'store.backup.gz');
    await sql(
      `INSERT INTO memory.spaces (identity, name, choice, state, collection) VALUES ('m', 'm', '{}', 'serving', 'theirs')`,
    );
    await createBackup(database, file, () => undefined);
    await sql(`UPDATE memory.spaces SET collection = 'ours'`);
    const { notes } = await restoreBackup(database, file, () => undefined);
    expect(notes).toEqual([expect.stringContaining('collection theirs')]);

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

  test('is left out, and the model stays open', async () => {
    expect(await indexedAround('unembeddable')).not.toContain('embedding.unavailable');
  });

  test('is left out too if the model dies on it', async () => {
    expect(await indexedAround('lethal')).toContain('embedding.unavailable');
  });
});
