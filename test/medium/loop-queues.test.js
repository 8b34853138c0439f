import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { jest } from '@jest/globals';
import { ProblemError } from '#contracts';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { MAX_ATTEMPTS } from '#platform/queues/retry-rule';
import { TemporalServer } from '#platform/temporal-server';
import { Announcer } from '../../services/loops/approvals/announcer.ts';
import { Mirrors } from '../../services/loops/repositories/mirrors.ts';
import { TaskOutbox } from '../../services/loops/tasks/task-outbox.ts';
import { TaskWorker } from '../../services/loops/tasks/task-worker.ts';
import { OutageWatch } from '../../services/loops/temporal/outage-watch.ts';
import { Temporal } from '../../services/loops/temporal/temporal.ts';
import { deliver, startGitHub } from '../support/github.js';
import { loopOf } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';

const slack = createServer((request, response) => response.writeHead(slack.status).end());
const server = useServices({
  services: ['memory', 'loops', 'mcp-gateway'],
  settings: async () => {
    if (!slack.listening) await once(slack.listen(0, '127.0.0.1'), 'listening');
    return { MEMORY_APPROVAL_WEBHOOK_URL: `http://127.0.0.1:${slack.address().port}` };
  },
});
const { api, sql } = server;
let reported;

/** The tests take each round themselves, so that none depends on a timer. */
async function stopWorkers() {
  for (const worker of [TaskWorker, OutageWatch, Mirrors]) await server.get(worker).loop.stop();
  const kinds = (reported = []);
  server.get(Failures).reported.subscribe(({ kind }) => kinds.push(kind));
}

beforeEach(stopWorkers);
afterEach(() => jest.restoreAllMocks());
afterAll(() => slack.close().closeAllConnections());

const STATE = `attempts, CASE WHEN due_at IS NULL THEN 'parked' WHEN due_at <= now() THEN 'due' ELSE 'waiting' END AS state`;

describe('tasks', () => {
  const tasks = () => sql(`SELECT ${STATE} FROM loops.errands ORDER BY key`);
  const add = (kind, subject) =>
    server.get(Database).transaction((transaction) => server.get(TaskOutbox).add(transaction, kind, subject));
  const runNext = () => server.get(TaskWorker).runNext();
  const watch = () => server.get(OutageWatch).check();
  const temporalAnswers = () => jest.spyOn(server.get(Temporal), 'answers').mockResolvedValue(true);

  async function attempt(times) {
    for (let count = 0; count < times; count++) {
      await sql('UPDATE loops.errands SET due_at = now() WHERE due_at IS NOT NULL');
      await runNext();
    }
  }

  async function askForApproval(webhookStatus) {
    slack.status = webhookStatus;
    await loopOf(api.project()).enable({ explicitUserApproval: false });
  }

  afterEach(() => sql('DELETE FROM loops.errands'));

  test('a failing task holds up no other', async () => {
    const announce = jest.spyOn(server.get(Announcer), 'announce').mockRejectedValueOnce(new Error('Cannot take it'));
    await add('announce', 'a_failing');
    await add('announce', 'a_next');
    await runNext();
    await runNext();
    expect(announce).toHaveBeenLastCalledWith('a_next');
    expect(await tasks()).toEqual([{ attempts: 1, state: 'waiting' }]);
  });

  test('an announcement that the webhook refuses is parked with a report', async () => {
    await askForApproval(404);
    await attempt(MAX_ATTEMPTS);
    expect(await tasks()).toEqual([{ attempts: MAX_ATTEMPTS, state: 'parked' }]);
    expect(reported).toEqual(['loops.announce', 'loops.task.parked']);
  });

  test('a parked task is tried again after a restart', async () => {
    await askForApproval(404);
    await attempt(MAX_ATTEMPTS);
    slack.status = 200;
    await server.restart();
    await eventually(async () => (await tasks()).length === 0);
  });

  test('an announcement outlasts an outage of the webhook', async () => {
    await askForApproval(503);
    await attempt(MAX_ATTEMPTS);
    expect(await tasks()).toEqual([{ attempts: MAX_ATTEMPTS, state: 'waiting' }]);
  });

  test.each(['wake', 'cancel'])('a task to %s a run outlasts an outage of Temporal', async (kind) => {
    jest.spyOn(server.get(Temporal), 'feature').mockReturnValue({ available: true });
    jest.spyOn(server.get(Temporal), 'call').mockRejectedValue(new Error('14 UNAVAILABLE: No connection established'));
    await add(kind, 'run_1');
    await attempt(MAX_ATTEMPTS);
    expect(await tasks()).toEqual([{ attempts: MAX_ATTEMPTS, state: 'waiting' }]);
  });

  test('a task that failed while Temporal was away is due as soon as Temporal is back', async () => {
    await add('cancel', 'run_1');
    await attempt(MAX_ATTEMPTS);
    await watch();
    expect(await tasks()).toMatchObject([{ state: 'waiting' }]);
    temporalAnswers();
    await watch();
    expect(await tasks()).toMatchObject([{ state: 'due' }]);
  });

  test('a task that goes on failing while Temporal answers keeps its wait', async () => {
    temporalAnswers();
    await add('cancel', 'run_1');
    await attempt(1);
    await watch();
    await attempt(MAX_ATTEMPTS);
    await watch();
    expect(await tasks()).toMatchObject([{ state: 'waiting' }]);
  });

  test("a task that waits for Temporal's first start does not hold up a shutdown", async () => {
    await server.restart();
    const reach = jest.spyOn(server.get(TemporalServer), 'reach').mockReturnValue(new Promise(() => undefined));
    await add('cancel', 'run_1');
    await eventually(() => reach.mock.calls.length > 0);
    await server.stop();
    expect(await tasks()).toMatchObject([{ attempts: 1 }]);
    reach.mockRestore();
    await server.start();
  });
});

describe('mirrors', () => {
  const remotes = [];
  const fetchNext = () => server.get(Mirrors).fetchNext();
  const stateOf = async ({ id }) => (await sql(`SELECT ${STATE} FROM loops.repositories WHERE id = $1`, [id]))[0];

  async function connected({ isUp }) {
    const name = `acme/${randomUUID()}`;
    const github = await startGitHub(name, { 'a.js': 'export const a = 1;\n' });
    remotes.push(github);
    if (!isUp) github.answer = () => [503, 'Away'];
    const project = api.project();
    const connect = () => project.post('/repositories', { url: github.url, token: github.token });
    const shown = async () => (await project.get('/repositories')).repositories[0];
    return { ...(await connect()), name, github, project, connect, shown };
  }

  async function failAs(attempt, { id }) {
    await sql('UPDATE loops.repositories SET attempts = $2, due_at = now() WHERE id = $1', [id, attempt - 1]);
    await fetchNext();
  }

  /** Returns a repository that was parked by a fault, which has since been mended. */
  async function parked() {
    const repository = await connected({ isUp: true });
    jest.spyOn(server.get(Mirrors), 'follow').mockRejectedValueOnce(new ProblemError('too_large', 'Cannot take it'));
    await failAs(MAX_ATTEMPTS, repository);
    expect(await stateOf(repository)).toEqual({ attempts: MAX_ATTEMPTS, state: 'parked' });
    return repository;
  }

  afterEach(() => sql('DELETE FROM loops.repositories'));
  afterAll(() => remotes.forEach((github) => github.stop()));

  test('a failing mirror holds up no other', async () => {
    const [failing, other] = [await connected({ isUp: false }), await connected({ isUp: true })];
    await fetchNext();
    await fetchNext();
    expect(await failing.shown()).toMatchObject({ head: null, failure: expect.stringContaining('git cannot fetch') });
    expect(await other.shown()).toMatchObject({ head: expect.any(String), failure: null });
  });

  test('a mirror outlasts an outage of its remote', async () => {
    const repository = await connected({ isUp: false });
    await failAs(MAX_ATTEMPTS, repository);
    expect(await stateOf(repository)).toEqual({ attempts: MAX_ATTEMPTS, state: 'waiting' });
  });

  test('a parked mirror is reported', async () => {
    await parked();
    expect(reported).toEqual(['repository.failed', 'repository.parked']);
  });

  test('a restart returns a parked mirror to its regular fetches', async () => {
    const repository = await parked();
    await server.restart();
    await eventually(async () => (await repository.shown()).head);
    expect(await stateOf(repository)).toEqual({ attempts: 0, state: 'waiting' });
  });

  test.each([
    ['connecting it again', ({ connect }) => connect()],
    [
      'any webhook',
      ({ name, webhookPath, webhookSecret }) =>
        deliver(server.url + webhookPath, webhookSecret, 'star', { repository: { full_name: name } }),
    ],
    ['a loop that reads it', ({ project }) => project.post('/loops/memory_hygiene/context-pack', {})],
  ])('a parked mirror is brought back by %s', async (_, act) => {
    const repository = await parked();
    await act(repository);
    expect(await stateOf(repository)).toEqual({ attempts: 0, state: 'due' });
  });

  test('a failing fetch does not put off a connection that was renewed meanwhile', async () => {
    const repository = await connected({ isUp: false });
    repository.github.answer = () => repository.connect().then(() => [503, 'Away']);
    await failAs(MAX_ATTEMPTS, repository);
    expect(await stateOf(repository)).toEqual({ attempts: 0, state: 'due' });
  });

  test('connecting a repository again replaces only its credentials', async () => {
    const { id, project, github } = await connected({ isUp: true });
    await project.patch(`/repositories/${id}`, { checks: ['npm test'] });
    expect(await project.post('/repositories', { url: github.url })).toMatchObject({
      id,
      checks: ['npm test'],
      hasToken: false,
    });
  });
});
