import { jest } from '@jest/globals';
import { GITHUB_WEBHOOK_PATH, ProblemError } from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { MAX_ATTEMPTS } from '#platform/queues/retry-rule';
import { Deliveries } from '../../services/mcp-gateway/webhooks/deliveries.ts';
import { deliver } from '../support/github.js';
import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['mcp-gateway'] });
const { sql } = server;
const SECRET = 'a made-up secret';

/** These stand for the loops service. `receive` is called with the id of each delivery that is passed on. */
const [secretOf, receive] = [jest.fn(), jest.fn()];
const refuse = (error = new Error('Cannot take it')) =>
  receive.mockImplementation((id) => (id === 'bad' ? Promise.reject(error) : undefined));

async function hold(id) {
  receive.mockRejectedValueOnce(new ProblemError('unavailable', 'Away'));
  await deliver(`${server.url}${GITHUB_WEBHOOK_PATH}/r_1`, SECRET, 'ping', {}, id);
  receive.mockClear();
}

const held = () => sql('SELECT attempts, due_at IS NULL AS "isParked" FROM gateway.held_deliveries');
const relayAll = async () => {
  while (await server.get(Deliveries).relayOldest());
};

/** Brings each retry forward. */
async function attempt(times = 1) {
  for (let count = 0; count < times; count++) {
    await sql('UPDATE gateway.held_deliveries SET due_at = now() WHERE due_at IS NOT NULL');
    await server.get(Deliveries).relayOldest();
  }
}

beforeEach(async () => {
  await server.get(Deliveries).loop.stop();
  await sql('DELETE FROM gateway.held_deliveries');
  jest
    .spyOn(Rpc.prototype, 'call')
    .mockImplementation(async (name, input) =>
      name === 'webhookSecret' ? { secret: secretOf() } : receive(input.delivery),
    );
  secretOf.mockReturnValue(SECRET);
  refuse();
  await hold('bad');
});
afterEach(() => jest.restoreAllMocks());

test('a failing delivery holds up no other', async () => {
  await hold('good');
  await relayAll();
  expect(receive).toHaveBeenCalledWith('good');
  expect(await held()).toMatchObject([{ isParked: false }]);
});

test('a delivery that keeps failing is parked', async () => {
  await attempt(MAX_ATTEMPTS);
  expect(await held()).toEqual([{ attempts: MAX_ATTEMPTS, isParked: true }]);
});

test('a delivery is not parked while the loops service is away', async () => {
  refuse(new ProblemError('unavailable', 'Away'));
  await attempt(MAX_ATTEMPTS);
  expect(await held()).toEqual([{ attempts: MAX_ATTEMPTS, isParked: false }]);
});

test('a parked delivery is tried again after a restart', async () => {
  await attempt(MAX_ATTEMPTS);
  receive.mockReset();
  await server.restart();
  await eventually(async () => (await held()).length === 0);
  expect(receive.mock.calls).toEqual([['bad']]);
});

test.each([
  ['was removed', null],
  ['has another secret', 'a later secret'],
])('a delivery is dropped at once if its webhook %s', async (_, secret) => {
  secretOf.mockReturnValue(secret);
  await attempt();
  expect(await held()).toEqual([]);
  expect(receive).not.toHaveBeenCalled();
});

test.each([
  ['waits for a retry', 1],
  ['is parked', MAX_ATTEMPTS],
])('a delivery that %s is dropped after three days', async (_, attempts) => {
  await attempt(attempts);
  await sql(`UPDATE gateway.held_deliveries SET received_at = now() - interval '3 days'`);
  await relayAll();
  expect(await held()).toEqual([]);
});
