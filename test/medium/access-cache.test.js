// Another replica's changes reach this gateway through Postgres alone, so the tests make them in SQL.
import { Rpc } from '#platform/bus/rpc';
import { useServices } from '../support/services.js';

const server = useServices();
const { api } = server;

async function memberOfNewProject() {
  const project = api.project();
  await project.add('Deploys go out on Tuesdays');
  const member = await api.issue({ grants: [{ project: project.slug, role: 'writer' }] });
  const statusOf = async (method, path, body) => (await member.project(project.slug).try(method, path, body)).status;
  expect(await statusOf('GET', '/memories')).toBe(200);
  return { project, member, statusOf };
}

test('a cached token is refused as soon as it is revoked', async () => {
  const { member, statusOf } = await memberOfNewProject();
  await server.sql('UPDATE gateway.tokens SET revoked_at = now() WHERE id = $1', [member.issued.id]);
  expect(await statusOf('GET', '/memories')).toBe(401);
});

test('a cached token is refused as soon as the token that it came from is revoked', async () => {
  const { project, member } = await memberOfNewProject();
  const agent = await member.issue({ kind: 'agent', grants: [{ project: project.slug, role: 'reader' }] });
  await agent.project(project.slug).get('/memories');
  await server.sql('UPDATE gateway.tokens SET revoked_at = now() WHERE id = $1', [member.issued.id]);
  expect((await agent.project(project.slug).try('GET', '/memories')).status).toBe(401);
});

test('a cached token loses a role as soon as its grant does', async () => {
  const { member, statusOf } = await memberOfNewProject();
  await server.sql(`UPDATE gateway.grants SET role = 'reader' WHERE token_id = $1`, [member.issued.id]);
  expect(await statusOf('POST', '/memories', { text: 'No more' })).toBe(403);
});

test('a name that has passed to another project does not open the first', async () => {
  const { project } = await memberOfNewProject();
  await server.sql(`UPDATE memory.projects SET slug = slug || '-old' WHERE slug = $1`, [project.slug]);
  expect((await project.get('/memories')).memories).toEqual([]);
});

test("an agent's write is reviewed as soon as its cached project requires that", async () => {
  const { project, member } = await memberOfNewProject();
  const agent = await member.issue({ kind: 'agent', grants: [{ project: project.slug, role: 'writer' }] });
  await agent.project(project.slug).add('Written freely');
  await server.sql('UPDATE memory.projects SET review_agent_writes = true WHERE slug = $1', [project.slug]);
  expect(await agent.project(project.slug).add('Written under review')).toMatchObject({ status: 'proposed' });
});

test("one person's cached user model is not another's", async () => {
  const [first, second] = await Promise.all(
    ['first', 'second'].map((person) => api.issue({ person, globalRole: 'writer' })),
  );
  await first.project('@me').add('I prefer tabs');
  await first.project('@me').get('/memories');
  expect((await second.project('@me').get('/memories')).memories).toEqual([]);
});

test("another service's route for a known project does not call the memory service", async () => {
  const { statusOf } = await memberOfNewProject();
  const rpc = server.get(Rpc);
  const called = [];
  rpc.call = (name, ...rest) => (called.push(name), Rpc.prototype.call.call(rpc, name, ...rest));
  expect(await statusOf('GET', '/workspaces').finally(() => delete rpc.call)).toBe(200);
  expect(called).not.toContain('resolveProject');
});
