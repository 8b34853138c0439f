// What no client can reach: the passing of time, the operations for services, and a deleted project's rows.
import { jest } from '@jest/globals';
import { Outbox } from '#platform/bus/outbox';
import { Database } from '#platform/database/database';
import { eraseOldSessions, eraseProjectSessions, erasePurgedMemories } from '../../services/agents/sessions/erasure.ts';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['agents'] });
const { call, sql } = server;

const inProject = (id) => ({ project: { id, slug: 'shop' } });
const entry = (id, text = id) => ({ id, kind: 'prompt', line: 1, at: '2025-01-01T00:00:00Z', text });
const upload = (projectId, agentSessionId, entries, more) =>
  call(
    'appendToSession',
    { upload: { agentCli: 'claude', agentSessionId, hostname: 'h', from: 0, to: 1, entries, ...more } },
    inProject(projectId),
  );

afterEach(() => jest.restoreAllMocks());

test('a service reads a session in pages, and nothing that was purged', async () => {
  const { id } = await upload(1, 'a', [entry('a'), entry('b', 'm_0123456789ab holds this'), entry('c')]);
  await erasePurgedMemories(server.get(Database), 1, ['m_0123456789ab']);
  expect(await call('transcriptForService', { projectId: 1, id, limit: 2 })).toMatchObject({
    entries: [entry('a'), entry('b', '[PURGED]')],
    nextCursor: '2',
  });
});

test("a service does not find a session under another project's id", async () => {
  const { id } = await upload(1, 'b', [entry('a')]);
  await expect(call('transcriptForService', { projectId: 2, id })).rejects.toMatchObject({ code: 'not_found' });
});

test('the largest cursor gives an empty page of a transcript', async () => {
  const { id } = await upload(1, 'c', [entry('a')]);
  expect((await call('transcriptForService', { projectId: 1, id, cursor: '9'.repeat(15) })).entries).toEqual([]);
});

test('an end is announced once, and again if entries were late', async () => {
  const add = jest.spyOn(server.get(Outbox), 'add');
  const events = () => add.mock.calls.map(([, event]) => event);
  const ended = { finishedAt: '2025-01-01T00:00:01Z' };
  for (const more of [{}, ended, ended, {}]) await upload(3, 'a', [entry('a')], more);
  expect(events()).toHaveLength(1);
  const { id } = await upload(3, 'a', [entry('late')]);
  expect(events()).toEqual(
    Array(2).fill({ type: 'session.finished', projectId: 3, project: 'shop', memoryIds: [], sessionId: id }),
  );
});

test('sessions go when they are old, or with their project', async () => {
  for (const [projectId, name] of [
    [4, 'old'],
    [4, 'recent'],
    [5, 'deleted'],
  ])
    await upload(projectId, name, [entry(`kept ${name}`)]);
  await sql(`UPDATE agents.sessions SET updated_at = now() - interval '31 days' WHERE agent_session_id = 'old'`);
  await eraseOldSessions(server.get(Database), 30);
  await server.get(Database).transaction((transaction) => eraseProjectSessions(transaction, 5));
  expect(await sql(`SELECT id FROM agents.session_entries WHERE id LIKE 'kept %'`)).toEqual([{ id: 'kept recent' }]);
});

describe('a watcher that cannot upload', () => {
  const watcher = {
    id: 'w',
    mode: 'manager',
    hostname: 'h',
    pid: 1,
    startedAt: '2025-01-01T00:00:00Z',
    sessions: 1,
    failing: 1,
  };
  const report = () => call('reportWatcher', { watcher }, inProject(6));
  const silence = (seconds) =>
    sql('UPDATE agents.watchers SET heartbeat_at = now() - make_interval(secs => $1)', [seconds]);
  const health = async () => (await call('listWatchers', {}, inProject(6))).watchers[0]?.health;

  test.each([
    ['failing', 0, 'failing'],
    ['stale', 91, 'stale'],
    ['forgotten', 601, undefined],
  ])('is %s after %i seconds of silence', async (_, seconds, expected) => {
    await report();
    await silence(seconds);
    expect(await health()).toBe(expected);
  });

  test('stops being stale at its next heartbeat', async () => {
    await report();
    await silence(91);
    await report();
    expect(await health()).toBe('failing');
  });
});
