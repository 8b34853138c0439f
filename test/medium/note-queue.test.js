import { jest } from '@jest/globals';
import { ProblemError } from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { Failures } from '#platform/failures';
import { MAX_ATTEMPTS } from '#platform/queues/retry-rule';
import { NoteQueue } from '../../services/agents/sessions/note-queue.ts';
import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['agents'] });
const { call, sql } = server;
const PROJECT = { project: { id: 1, slug: 'shop' } };
const PARKED = { attempts: MAX_ATTEMPTS, isQueued: false };
const DONE = { attempts: 0, isQueued: false };

/** This stands for the memory service, and is called with the agent's id of each session that is handed over. */
const storeNotes = jest.fn();
const refuse = (error = new Error('Cannot take it')) =>
  storeNotes.mockImplementation((name) => (name === 'bad' ? Promise.reject(error) : undefined));

function finishSession(agentSessionId, id = 'first') {
  const at = new Date().toISOString();
  const entries = [{ id, kind: 'prompt', line: 1, at, text: 'Round the totals' }];
  const upload = { agentCli: 'claude', agentSessionId, hostname: 'desk', from: 0, to: 1, entries, finishedAt: at };
  return call('appendToSession', { upload }, PROJECT);
}

const stateOfBad = async () =>
  (
    await sql(
      `SELECT notes_tries AS attempts, notes_due_at IS NOT NULL AS "isQueued" FROM agents.sessions WHERE agent_session_id = 'bad'`,
    )
  )[0];

/** Brings each retry forward, and works through the queue. */
async function attempt(times = 1) {
  for (let count = 0; count < times; count++) {
    await sql('UPDATE agents.sessions SET notes_due_at = now() WHERE notes_due_at IS NOT NULL');
    // A lease ends only once the clock has passed it.
    await eventually(() => server.get(NoteQueue).processNext());
  }
}

beforeEach(async () => {
  await server.get(NoteQueue).loop.stop();
  await sql('DELETE FROM agents.sessions');
  const realCall = Rpc.prototype.call;
  jest.spyOn(Rpc.prototype, 'call').mockImplementation(async function (name, input, context) {
    if (name === 'storeSessionNotes') return storeNotes(input.session.agentSessionId);
    if (name === 'eraseSessionNotes' || name === 'forgetAgentSession') return {};
    return realCall.call(this, name, input, context);
  });
  storeNotes.mockReset();
  refuse();
  await finishSession('bad');
});
afterEach(() => jest.restoreAllMocks());

test('a failing session holds up no other', async () => {
  await finishSession('good');
  while (await server.get(NoteQueue).processNext());
  expect(storeNotes.mock.calls.slice(0, 2)).toEqual([['bad'], ['good']]);
});

test('a session that keeps failing is parked', async () => {
  await attempt(MAX_ATTEMPTS);
  expect(await stateOfBad()).toEqual(PARKED);
});

test('a parked session is reported to its project', async () => {
  const report = jest.spyOn(server.get(Failures), 'report');
  await attempt(MAX_ATTEMPTS);
  expect(report.mock.calls).toMatchObject([[{ kind: 'session_notes.parked', projectId: 1 }]]);
});

test('a session is not parked while the memory service is away', async () => {
  refuse(new ProblemError('unavailable', 'Away'));
  await attempt(MAX_ATTEMPTS);
  expect(await stateOfBad()).toEqual({ attempts: MAX_ATTEMPTS, isQueued: true });
});

test('a session that waits for a retry still counts as unread', async () => {
  await attempt();
  expect(await call('countUnreadSessions', { projectId: 1, owner: 'owner' })).toEqual({ sessions: 1 });
});

test('a parked session is tried again after a restart', async () => {
  await attempt(MAX_ATTEMPTS);
  storeNotes.mockReset();
  await server.restart();
  await eventually(async () => (await stateOfBad()).attempts === 0);
  expect(storeNotes.mock.calls).toEqual([['bad']]);
});

test('a new upload brings a parked session back', async () => {
  await attempt(MAX_ATTEMPTS);
  await finishSession('bad', 'second');
  expect(await stateOfBad()).toEqual({ attempts: 0, isQueued: true });
});

test('an upload during the last attempt keeps the session from being parked', async () => {
  await attempt(MAX_ATTEMPTS - 1);
  storeNotes.mockImplementationOnce(async () => {
    await finishSession('bad', 'second');
    throw new Error('Cannot take it');
  });
  await attempt();
  expect(await stateOfBad()).toEqual({ attempts: 0, isQueued: true });
});

test('a success resets the attempts', async () => {
  await attempt();
  storeNotes.mockReset();
  await attempt();
  expect(await stateOfBad()).toEqual(DONE);
});

test('a deleted session leaves the queue', async () => {
  await attempt();
  await call('deleteSession', { id: 'bad' }, PROJECT);
  expect(await stateOfBad()).toEqual(DONE);
});
