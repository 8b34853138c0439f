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
  describe('signing in with a link', () => {
    const seen = {};
    let person, replies, signedIn, session;

    beforeAll(async () => {
      person = await api.issue({ person: uniqueName(), globalRole: 'reader' });
      const { url } = await cliFor({ url: server.url, token: person.issued.token }).json(['open']);
      const code = new URL(url).hash.slice('#code='.length);
      seen.withoutCsrfHeader = (await signIn({ code }, {})).status;
      replies = await Promise.all([signIn({ code }), signIn({ code })]);
      signedIn = replies.find(({ ok }) => ok);

      session = await sessionOf(signedIn);
      seen.me = await (await fetch(`${server.url}/v1/me`, { headers: session })).json();
      seen.withOneHeader = await Promise.all(Object.entries(session).map((header) => statusWith([header])));
      const other = await sessionOf(await signIn({ token: ` ${person.issued.token}\n` }));
      seen.withAnotherCookie = await statusWith({ ...session, cookie: other.cookie });
      seen.signOut = await statusWith(other, 'DELETE', '/browser-session');
      seen.signedOut = await statusWith(other);
      seen.stillSignedIn = await statusWith(session);
      await api.delete(`/v1/tokens/${person.issued.id}`);
    });

    test('needs the CSRF header', () => {
      expect(seen.withoutCsrfHeader).toBe(403);
    });

    test('works only once', () => {
      expect(replies.map(({ status }) => status).sort()).toEqual([201, 401]);
    });

    test('sets a cookie that scripts and other sites cannot use', () => {
      expect(signedIn.headers.get('set-cookie')).toMatch(/; HttpOnly; SameSite=Strict$/);
    });

    test("gives a session that acts as the link's token", () => {
      expect(seen.me).toMatchObject({
        tokenId: person.issued.id,
      });
    });

    test('gives a session that needs both its own cookie and its CSRF header', () => {
      expect(seen.withOneHeader).toEqual([401, 401]);
      expect(seen.withAnotherCookie).toBe(401);
    });

    test('gives a session that outlasts the sign-out of another', () => {
      expect(seen.signOut).toBe(200);
      expect(seen.signedOut).toBe(401);
      expect(seen.stillSignedIn).toBe(200);
    });

    test('gives a session that ends when its token is revoked', async () => {
      expect(await statusWith(session)).toBe(401);
    });
  });

  test("an agent's token cannot sign in to the dashboard", async () => {
    const agent = await api.issue({ kind: 'agent', globalRole: 'admin' });
    expect((await agent.try('POST', '/v1/sign-in-links', {})).status).toBe(403);
    expect((await signIn({ token: agent.issued.token })).status).toBe(403);
  });

  test('the cookie is Secure when the page was served over https', async () => {
    const overTls = await signIn(
      { token: server.token },
      { 'x-csrf-token': 'none', origin: 'https://memory.example.com' },
    );
    expect(overTls.headers.get('set-cookie')).toMatch(/; Secure(?:;|$)/);
  });

  test('the pages need no token', async () => {
    const page = await fetch(server.url);
    expect(page.url).toBe(`${server.url}/app/`);
    expect(page.status).toBe(200);
  });

  test('the pages allow no inline script or style', async () => {
    const page = await fetch(server.url);
    expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(await page.text()).not.toMatch(/<script>|<style/);
  });

  test.each([
    ['/app/review', 200],
    ['/app/nowhere/', 404],
    ['/app/../server/main.js', 404],
    ['/app/%2e%2e/server/main.js', 404],
  ])('a request for %s is answered with %i', async (path, status) => {
    // `fetch` would normalise the path before sending it.
    const reply = await new Promise((resolve) => httpRequest(server.url, { path }, resolve).end());
    expect(reply.resume().statusCode).toBe(status);
  });

  describe('a project with one stale memory of two', () => {
    let project, id;

    beforeAll(async () => {
      project = api.project();
      [{ id }] = await project.addAll(['Old advice', 'Good advice']);
      await project.patch(`/memories/${id}`, { staleReason: 'The code has changed' });
    });

    test('has both counted in its overview', async () => {
      const { days, ...counts } = await project.get('/growth');
      expect(counts).toEqual({ active: 2, anchored: 0, stale: 1 });
      expect(days).toHaveLength(30);
      expect(days.reduce((sum, { added }) => sum + added, 0)).toBe(2);
    });

    test('lists only that one as stale', async () => {
      expect((await project.get('/memories?stale=true')).memories).toMatchObject([{ id }]);
    });
  });
});
