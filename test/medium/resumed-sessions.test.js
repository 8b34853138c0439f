import { jest } from '@jest/globals';
import { Rpc } from '#platform/bus/rpc';
import { NoteQueue } from '../../services/agents/sessions/note-queue.ts';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['agents'] });

function upload(id, at, more) {
  const entries = [{ id, kind: 'prompt', line: 1, at, text: 'Round the totals' }];
  const session = { agentCli: 'claude', agentSessionId: 'a', hostname: 'laptop', from: 0, to: 1, entries, ...more };
  return server.call('appendToSession', { upload: session }, { project: { id: 1, slug: 'shop' } });
}

afterEach(() => jest.restoreAllMocks());

test('a session that resumes during a failing first attempt at its notes waits until it is quiet again', async () => {
  const queue = server.get(NoteQueue);
  await queue.loop.stop();
  await upload('first', '2025-01-01T10:00:00Z', { finishedAt: '2025-01-01T10:00:00Z' });
  const realCall = Rpc.prototype.call;
  jest.spyOn(Rpc.prototype, 'call').mockImplementation(async function (name, input, context) {
    if (name !== 'storeSessionNotes') return realCall.call(this, name, input, context);
    await upload('second', '2025-01-01T11:00:00Z');
    throw new Error('Cannot take it');
  });
  await queue.processNext();
  const rows = await server.sql(
    `SELECT notes_tries AS attempts, notes_due_at > now() + interval '20 minutes' AS "awaitsQuiet" FROM agents.sessions`,
  );
  expect(rows).toEqual([{ attempts: 0, awaitsQuiet: true }]);
});
