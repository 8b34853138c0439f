import { request as httpRequest } from 'node:http';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { cliFor } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];

const signIn = (body, headers = { 'x-csrf-token': 'none' }) =>
  fetch(`${server.url}/browser-session`, { method: 'POST', body: JSON.stringify(body), headers });
async function sessionOf(response) {
  return {
    cookie: response.headers.get('set-cookie').split(';')[0],
    'x-csrf-token': (await response.json()).csrfToken,
  };
}
const statusWith = async (headers, method = 'GET', path = '/v1/me') =>
  (await fetch(server.url + path, { method, headers })).status;

behaviour('browser sessions', () => {
  test('a link signs in once, a session needs both its halves, and it ends with its token', async () => {
    const person = await api.issue({ person: uniqueName(), globalRole: 'reader' });
    const { url } = await cliFor({ url: server.url, token: person.issued.token }).json(['open']);
    const code = new URL(url).hash.slice('#code='.length);
    expect((await signIn({ code }, {})).status).toBe(403);
    const replies = await Promise.all([signIn({ code }), signIn({ code })]);
    expect(replies.map(({ status }) => status).sort()).toEqual([201, 401]);
    const signedIn = replies.find(({ ok }) => ok);
    expect(signedIn.headers.get('set-cookie')).toMatch(/; HttpOnly; SameSite=Strict$/);

    const session = await sessionOf(signedIn);
    expect(await (await fetch(`${server.url}/v1/me`, { headers: session })).json()).toMatchObject({
      tokenId: person.issued.id,
    });
    for (const half of Object.entries(session)) expect(await statusWith([half])).toBe(401);
    const other = await sessionOf(await signIn({ token: ` ${person.issued.token}\n` }));
    expect(await statusWith({ ...session, cookie: other.cookie })).toBe(401);
    expect([
      await statusWith(other, 'DELETE', '/browser-session'),
      await statusWith(other),
      await statusWith(session),
    ]).toEqual([200, 401, 200]);
    await api.delete(`/v1/tokens/${person.issued.id}`);
    expect(await statusWith(session)).toBe(401);
  });

  test('an agent gets neither a link nor a session, and https gets a Secure cookie', async () => {
    const agent = await api.issue({ kind: 'agent', globalRole: 'admin' });
    expect((await agent.try('POST', '/v1/sign-in-links', {})).status).toBe(403);
    expect((await signIn({ token: agent.issued.token })).status).toBe(403);
    const overTls = await signIn(
      { token: server.token },
      { 'x-csrf-token': 'none', origin: 'https://memory.example.com' },
    );
    expect(overTls.headers.get('set-cookie')).toMatch(/; Secure$/);
  });

  test('the pages need no token, allow nothing inline, and lead to no other file', async () => {
    const page = await fetch(server.url);
    expect([page.url, page.headers.get('content-security-policy')]).toEqual([
      `${server.url}/app/`,
      expect.stringMatching(/^default-src 'none'; script-src 'self';/),
    ]);
    expect(await page.text()).not.toMatch(/<script>|<style/);
    // Not by fetch, which would tidy the path first.
    const statusOf = (path) =>
      new Promise((resolve) => httpRequest(server.url, { path }, (reply) => resolve(reply.resume().statusCode)).end());
    expect(
      await Promise.all(
        ['/app/review', '/app/nowhere/', '/app/../server/main.js', '/app/%2e%2e/server/main.js'].map(statusOf),
      ),
    ).toEqual([200, 404, 404, 404]);
  });

  test('the overview counts growth and staleness, and the list shows what is stale', async () => {
    const project = api.project();
    const [{ id }] = await project.addAll(['Old advice', 'Good advice']);
    await project.patch(`/memories/${id}`, { staleReason: 'The code has changed' });
    const { days, ...counts } = await project.get('/growth');
    expect([counts, days.length, days.reduce((sum, { added }) => sum + added, 0)]).toEqual([
      { active: 2, anchored: 0, stale: 1 },
      30,
      2,
    ]);
    expect((await project.get('/memories?stale=true')).memories).toMatchObject([{ id }]);
  });
});
