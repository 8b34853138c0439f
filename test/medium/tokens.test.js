import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['memory', 'mcp-gateway'] });
const { api, sql } = server;

test('a token is refused once the parent of its parent is revoked', async () => {
  const first = await api.issue({ person: 'deriver', globalRole: 'writer' });
  const second = await first.issue({ globalRole: 'writer' });
  const third = await second.issue({ globalRole: 'reader' });
  await api.delete(`/v1/tokens/${first.issued.id}`);
  expect((await third.try('GET', '/v1/tokens')).status).toBe(401);
});

test("an agent keeps the role that its person's own token has in a project when their role in all is lowered", async () => {
  const project = api.project();
  const grants = [{ project: project.slug, role: 'writer' }];
  const person = await api.issue({ person: 'lowered', globalRole: 'writer', grants });
  const agent = await person.issue({ kind: 'agent', grants });
  await api.post('/v1/members/roles', { person: 'lowered', role: 'reader' });
  expect(await agent.get('/v1/me')).toMatchObject({ grants });
});

describe('the audit log', () => {
  const actsOf = async (person) => (await api.get(`/v1/audit?person=${person}`)).records;
  const refuse = async (person) => (await api.issue({ person, globalRole: 'reader' })).try('GET', '/v1/members');

  test('lists only the acts of the person who is named', async () => {
    await refuse('named');
    await refuse('named-too');
    expect(await actsOf('named')).toMatchObject([{ person: 'named', operation: 'listMembers', outcome: 'forbidden' }]);
  });

  test('drops only the records that are older than MEMORY_AUDIT_DAYS', async () => {
    for (const [person, days] of [
      ['old', 366],
      ['recent', 364],
    ]) {
      await refuse(person);
      await sql(`UPDATE gateway.audit SET at = now() - make_interval(days => $2) WHERE record->>'person' = $1`, [
        person,
        days,
      ]);
    }
    await server.restart();
    await eventually(async () => (await actsOf('old')).length === 0);
    expect(await actsOf('recent')).toHaveLength(1);
  });
});
