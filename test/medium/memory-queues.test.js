// The memory service's queues: embedding, the check for pairs, the copy to Qdrant, and learning.
import { jest } from '@jest/globals';
import { ProblemError } from '#contracts';
import { Database } from '#platform/database/database';
import { MAX_ATTEMPTS } from '#platform/queues/retry-rule';
import { ModelAwayError } from '../../services/memory/embedding/embedder.ts';
import { EndpointModel } from '../../services/memory/embedding/endpoint-model.ts';
import { Jobs } from '../../services/memory/index/jobs.ts';
import { AutomaticLearning } from '../../services/memory/learning/automatic-learning.ts';
import { Reflector } from '../../services/memory/learning/reflector.ts';
import { PairFinder } from '../../services/memory/pairs/pair-finder.ts';
import { QdrantCopy } from '../../services/memory/qdrant/copy.ts';
import { Spaces } from '../../services/memory/spaces/spaces.ts';
import { scripted, startModelEndpoint } from '../support/model-endpoint.js';
import { eventually } from '../support/processes.js';
import { embeddingAt } from '../support/restarts.js';
import { useServices } from '../support/services.js';
import { entriesOf, finishSession } from '../support/transcripts.js';

let endpoint;
beforeAll(async () => (endpoint = await startModelEndpoint()));
afterAll(() => endpoint.stop());

const server = useServices({
  services: ['memory', 'agents', 'mcp-gateway'],
  settings: () => ({
    ...embeddingAt(endpoint, 'first-model'),
    MEMORY_LLM_URL: endpoint.url,
    MEMORY_LLM_MODEL: 'chat',
    MEMORY_LEARNING: 'review',
  }),
});
const { api, sql } = server;

afterEach(async () => {
  jest.restoreAllMocks();
  await sql('DELETE FROM memory.jobs');
  await sql('DELETE FROM memory.learning_sessions');
});

const errorKindsOf = async (project) => (await project.get('/activity?level=error')).activity.map(({ kind }) => kind);
const hasError = async (project, kind) => (await errorKindsOf(project)).includes(kind);

/** Makes a method throw for as long as `fails` says so of its first argument. */
function breakMethod(Class, name, fails, error = new Error('Cannot take it')) {
  const original = Class.prototype[name];
  return jest.spyOn(Class.prototype, name).mockImplementation(function (...given) {
    return fails(given[0]) ? Promise.reject(error) : original.apply(this, given);
  });
}

/** Brings each retry of a failed job forward, until it is parked. */
async function parkJob(project) {
  await eventually(async () => {
    await sql('UPDATE memory.jobs SET leased_until = now() WHERE attempts > 0 AND leased_until IS NOT NULL');
    server.get(Jobs).added.next();
    return hasError(project, 'indexing.parked');
  });
}

describe('a text that the embedding model refuses', () => {
  const TEXT = 'An unembeddable quokka';
  const embedJobs = () =>
    sql(`SELECT attempts, leased_until IS NULL AS "isParked" FROM memory.jobs WHERE kind = 'embed'`);

  async function projectWithRefusedText() {
    const project = api.project();
    await project.addAll([TEXT, 'Invoices are sent as PDF']);
    await project.indexed();
    return project;
  }

  test('holds up no other text', async () => {
    const project = await projectWithRefusedText();
    expect(await project.texts('invoices', { mode: 'semantic' })).toEqual(['Invoices are sent as PDF']);
  });

  test('is not counted as pending while it is retried', async () => {
    const project = await projectWithRefusedText();
    expect(await embedJobs()).toMatchObject([{ isParked: false }]);
    expect((await project.get('/status')).indexing.pending).toBe(0);
  });

  test('is found by keyword meanwhile, with no warning that it is being embedded', async () => {
    const project = await projectWithRefusedText();
    await sql('UPDATE memory.jobs SET bulk = true');
    expect(await project.search('quokka')).toMatchObject({ results: [{ text: TEXT }], warnings: [] });
  });

  test('is parked after its last attempt', async () => {
    await parkJob(await projectWithRefusedText());
    expect(await embedJobs()).toEqual([{ attempts: MAX_ATTEMPTS, isParked: true }]);
  });

  test('is reported only at its first failure and when it is parked', async () => {
    const project = await projectWithRefusedText();
    await parkJob(project);
    expect(await errorKindsOf(project)).toEqual(['indexing.parked', 'embedding.failed']);
  });

  test.each([
    ['a restart', () => server.restart()],
    ['a reindex', () => api.post('/v1/embeddings/reindex', {})],
  ])('is tried again after %s, though it was parked', async (_, step) => {
    const project = await projectWithRefusedText();
    await parkJob(project);
    await sql(`UPDATE memory.versions SET text = 'A tame quokka', summary = 'A tame quokka' WHERE text = $1`, [TEXT]);
    await step();
    await eventually(async () => (await embedJobs()).length === 0);
    expect(await project.texts('tame quokka', { mode: 'semantic' })).toEqual(['A tame quokka']);
  });

  test('does not hold up a move to another model', async () => {
    await projectWithRefusedText();
    await api.post('/v1/embeddings/reindex', { model: 'second-model' });
    await eventually(async () => (await api.get('/v1/embeddings')).serving.model.name === 'second-model');
    expect(await embedJobs()).toHaveLength(1);
  });
});

test('an embedding model that is away costs a text no attempt', async () => {
  const project = api.project();
  const holdsText = (texts) => texts.includes('Deploys go out on Tuesdays');
  const embed = breakMethod(EndpointModel, 'embed', holdsText, new ModelAwayError('Nobody answers'));
  await project.addAll(['Deploys go out on Tuesdays']);
  await eventually(() => embed.mock.calls.filter(([texts]) => holdsText(texts)).length >= 3);
  expect(await sql(`SELECT attempts FROM memory.jobs WHERE kind = 'embed'`)).toEqual([{ attempts: 0 }]);
  embed.mockRestore();
  await project.indexed();
});

test('a parked check for pairs is made after a restart', async () => {
  const project = api.project();
  await project.add('Run vacuum on replicas');
  await project.indexed();
  const pairsOf = breakMethod(PairFinder, 'pairsOf', ([{ text }]) => text.startsWith('Never'));
  await project.add('Never run vacuum on replicas');
  await parkJob(project);
  expect(await project.proposals()).toEqual([]);

  pairsOf.mockRestore();
  await server.restart();
  expect(await eventually(async () => (await project.proposals())[0])).toMatchObject({ finding: 'contradiction' });
});

describe('the copy to Qdrant', () => {
  // No registry has Qdrant, so this records what it would be sent.
  const qdrant = { isUsed: true, write: jest.fn(), eraseBuildsBefore: jest.fn() };
  const copy = () => new QdrantCopy(server.get(Database), server.get(Spaces), server.get(Jobs), qdrant);
  const space = () => server.get(Spaces).serving.key;
  const copyBatch = () => server.get(Database).transaction((sql) => copy().copyBatch(sql, space(), 'ours'));

  beforeAll(() => sql(`UPDATE memory.spaces SET collection = 'ours'`));
  afterAll(() => sql('UPDATE memory.spaces SET collection = NULL'));

  async function copiedMemory() {
    const project = api.project();
    const memory = await project.add('Deploys go out on Tuesdays', { tags: ['ops'] });
    await project.indexed();
    await copyBatch();
    return { project, memory, passages: qdrant.write.mock.lastCall[1] };
  }

  test('sends a passage with its vector and the fields that filters read', async () => {
    const { memory, passages } = await copiedMemory();
    const knownAt = Date.parse(memory.createdAt);
    expect(passages).toMatchObject([{ tags: ['ops'], knownAt, replacedAt: null, vector: expect.arrayContaining([0]) }]);
  });

  test('erases the passage of a purged memory', async () => {
    const { project, memory, passages } = await copiedMemory();
    await project.post('/purge', { id: memory.id });
    await copyBatch();
    expect(qdrant.write.mock.lastCall).toMatchObject(['ours', [], [{ doc: passages[0].doc, chunk: 0 }]]);
  });

  test('erases the points of earlier builds once, when a rebuild is done', async () => {
    await copy().rebuild(space());
    await copyBatch();
    await copyBatch();
    expect(qdrant.eraseBuildsBefore.mock.calls).toEqual([['ours', 1]]);
  });
});

describe('a session whose learning fails', () => {
  const REQUEST = 'Remember that we deploy on Tuesdays';
  const GOOD_SESSION = entriesOf(REQUEST, scripted({ lessons: [] }));
  const outcomeIn = async (project) => (await project.get('/learning')).sessions[0]?.outcome;

  /** Brings each retry forward, until the condition holds. */
  async function retriedUntil(condition) {
    await eventually(async () => {
      await sql('UPDATE memory.learning_sessions SET due_at = now() WHERE tries > 0 AND due_at IS NOT NULL');
      server.get(AutomaticLearning).loop.wake();
      return condition();
    });
  }

  beforeEach(() => sql('DELETE FROM memory.learning_calls'));

  test('holds up no other session', async () => {
    const [failing, other] = [api.project(), api.project()];
    await finishSession(failing, 'a', entriesOf(REQUEST, 'MODEL-FAILS'));
    await eventually(() => hasError(failing, 'learning.failed'));
    await finishSession(other, 'a', GOOD_SESSION);
    expect(await eventually(() => outcomeIn(other))).toBe('learnt');
  });

  async function learntDespiteModel() {
    const project = api.project();
    await finishSession(project, 'a', entriesOf(REQUEST, 'MODEL-FAILS'));
    await retriedUntil(async () => (await outcomeIn(project)) === 'learnt');
    return project;
  }

  test('is learnt from without a model that keeps failing', async () => {
    const project = await learntDespiteModel();
    expect(await project.proposals()).toMatchObject([{ type: 'add' }]);
    expect(await sql('SELECT tries, due_at FROM memory.learning_sessions')).toEqual([{ tries: 0, due_at: null }]);
  });

  test("uses only two of its owner's hourly model calls", async () => {
    await learntDespiteModel();
    expect(await sql('SELECT FROM memory.learning_calls')).toHaveLength(2);
  });

  /** Has a session learnt from after an outage that took all of its attempts, and in which no model was called. */
  async function afterLongOutage(entries) {
    const project = api.project();
    const learn = breakMethod(
      AutomaticLearning,
      'learn',
      () => true,
      new ProblemError('unavailable', 'Nobody answers'),
    );
    await finishSession(project, 'a', entries);
    await retriedUntil(() => learn.mock.calls.length >= MAX_ATTEMPTS);
    learn.mockRestore();
    await retriedUntil(async () => (await outcomeIn(project)) === 'learnt');
    return project;
  }

  test('is still shown to the model after a long outage', async () => {
    await afterLongOutage(GOOD_SESSION);
    expect(await sql('SELECT FROM memory.learning_calls')).toHaveLength(1);
  });

  test('is not parked by a model that fails after a long outage', async () => {
    const project = await afterLongOutage(entriesOf(REQUEST, 'MODEL-FAILS'));
    expect(await errorKindsOf(project)).not.toContain('learning.parked');
  });

  test('is learnt from after a restart, though it was parked', async () => {
    const project = api.project();
    const reflect = breakMethod(Reflector, 'reflect', () => true, new ProblemError('conflict', 'The queue is full'));
    await finishSession(project, 'a', GOOD_SESSION);
    await retriedUntil(() => hasError(project, 'learning.parked'));
    expect(reflect).toHaveBeenCalledTimes(MAX_ATTEMPTS);

    reflect.mockRestore();
    await server.restart();
    await eventually(async () => (await outcomeIn(project)) === 'learnt');
    expect(await project.proposals()).toHaveLength(1);
  });
});
