// These tests cover what no client can reach: the passing of time, the operations for services, and a deleted
// project's rows.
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

describe('a service that reads a session', () => {
  let page;

  beforeAll(async () => {
    const { id } = await upload(1, 'a', [entry('a'), entry('b', 'm_0123456789ab holds this'), entry('c')]);
    await erasePurgedMemories(server.get(Database), 1, ['m_0123456789ab']);
    page = await call('transcriptForService', { projectId: 1, id, limit: 2 });
  });

  test('gets it in pages', () => {
    expect(page.entries).toHaveLength(2);
    expect(page.nextCursor).toBe('2');
  });

  test('gets nothing that was purged', () => {
    expect(page.entries).toMatchObject([entry('a'), entry('b', '[PURGED]')]);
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

describe('the end of a session', () => {
  const seen = {};
  let id;

  beforeAll(async () => {
    const add = jest.spyOn(server.get(Outbox), 'add');
    const events = () => add.mock.calls.map(([, event]) => event);
    const ended = { finishedAt: '2025-01-01T00:00:01Z' };
    for (const more of [{}, ended, ended, {}]) await upload(3, 'a', [entry('a')], more);
    seen.beforeLateEntry = events();
    ({ id } = await upload(3, 'a', [entry('late')]));
    seen.afterLateEntry = events();
  });

  test('is announced once', () => {
    expect(seen.beforeLateEntry).toHaveLength(1);
  });

  test('is announced again if entries were late', () => {
    expect(seen.afterLateEntry).toEqual(
      Array(2).fill({ type: 'session.finished', projectId: 3, project: 'shop', memoryIds: [], sessionId: id }),
    );
  });
});

describe('sessions', () => {
  const entriesIn = (...ids) => sql('SELECT id FROM agents.session_entries WHERE id = ANY ($1)', [ids]);

  test('are erased when they are old', async () => {
    for (const name of ['old', 'recent']) await upload(4, name, [entry(name)]);
    await sql(`UPDATE agents.sessions SET updated_at = now() - interval '31 days' WHERE agent_session_id = 'old'`);
    await eraseOldSessions(server.get(Database), 30);
    expect(await entriesIn('old', 'recent')).toEqual([{ id: 'recent' }]);
  });

  test('are erased with their project', async () => {
    await upload(4, 'kept', [entry('kept')]);
    await upload(5, 'deleted', [entry('deleted')]);
    await server.get(Database).transaction((transaction) => eraseProjectSessions(transaction, 5));
    expect(await entriesIn('kept', 'deleted')).toEqual([{ id: 'kept' }]);
  });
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
