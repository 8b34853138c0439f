import { join } from 'node:path';
import { auth } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { apiOf, describeIn } from '../support/api.js';
import { newPage, startBrowser } from '../support/browser.js';
import { deploy, startServer } from '../support/deployment.js';
import { CLI, freePort, ROOT, scratchFolder, start, stop, untilAnswering, untilPrinted } from '../support/processes.js';
import { cliWith } from '../support/shell.js';

const AGENT_CALLBACK = 'http://127.0.0.1/agent';

/** Follows redirects and forms as a browser would, and gives the last reply. `stopsAt` can end it early. */
async function browse(first, login, stopsAt = () => false) {
  const cookies = new Map();
  for (let url = String(first), body; ;) {
    if (stopsAt(url)) return { url };
    const headers = { cookie: [...cookies.values()].join('; ') };
    const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
    for (const [pair] of response.headers.getSetCookie().map((line) => line.split(';')))
      cookies.set(pair.split('=')[0], pair);
    const [text, next] = [await response.text(), response.headers.get('location')];
    body = text.includes('<form') ? new URLSearchParams({ login }) : undefined;
    if (next) url = new URL(next, url).href;
    else if (!body) return { url, status: response.status, text };
  }
}

describeIn('cluster', 'single sign-on', () => {
  let deployment, server, provider, api, url;
  beforeAll(async () => {
    const [port, providerPort] = [await freePort(), await freePort()];
    url = `http://127.0.0.1:${port}`;
    provider = start(process.execPath, [join(ROOT, 'test/support/identity-provider.js'), providerPort, url]);
    deployment = await deploy('cluster', {}, []);
    const settings = {
      MEMORY_OIDC_ISSUER: `http://127.0.0.1:${providerPort}`,
      MEMORY_PUBLIC_URL: url,
      MEMORY_EMBEDDING_MODEL: 'off',
      MEMORY_OIDC_CLIENT_ID: 'memory',
      MEMORY_OIDC_CLIENT_SECRET: 'GOCSPX-client_secret.1',
      MEMORY_OIDC_MCP_SCOPES: 'openid,email',
      MEMORY_OIDC_ROLES: 'admins=Admin; shop-team=shop:writer; support=shop:reader; support=gone:admin',
    };
    server = await startServer(
      ['serve', '--service', 'memory,agents,gateway'],
      { ...deployment.stores, ...settings },
      port,
    );
    await untilAnswering(`${settings.MEMORY_OIDC_ISSUER}/jwks`);
    api = apiOf({ url, token: deployment.token });
    await api.project('shop').add('Invoices are rendered to PDF by the billing worker');
  });
  afterAll(() => Promise.all([server && stop(server), stop(provider), deployment?.remove()]));

  async function login(as, at = url) {
    const env = { MEMORY_HOME: scratchFolder('home'), BROWSER: 'none' };
    const command = start(process.execPath, [CLI, 'login', at, '--sso'], { env });
    await browse((await untilPrinted(command, 'stderr', /(http\S+)\n/))[1], as);
    return { ...(await command.ended), memory: cliWith(env) };
  }

  describe('a person who signs in twice with `memory login`', () => {
    const seen = {};
    let first, second;

    beforeAll(async () => {
      first = await login('Writer@example.com shop-team support other');
      seen.author = (await first.memory.json(['add', '--project', 'shop', 'Refunds need two approvers'])).author.name;
      seen.otherProjectCode = (await first.memory(['list', '--project', 'other'])).code;

      seen.projects = (await api.get('/v1/projects')).projects;

      second = await login('writer@example.com support', url.replace('127.0.0.1', 'localhost'));
    });

    test('is known by their e-mail address in lower case', () => {
      expect(first.stdout).toContain('as writer@example.com');
      expect(seen.author).toBe('writer@example.com');
    });

    test('has no role beyond those of their groups', () => {
      expect(seen.otherProjectCode).toBe(4);
    });

    test("creates no project by a group's role in it", () => {
      expect(seen.projects).toMatchObject([{ slug: 'shop' }]);
    });

    test('loses a role with the group that gave it', async () => {
      expect((await second.memory(['add', '--project', 'shop', 'No more'])).code).toBe(4);
    });

    test('has the earlier sign-in revoked when a role is lost', async () => {
      expect((await first.memory(['list', '--project', 'shop'])).stderr).toContain('revoked. Sign in again');
    });
  });

  test.each([
    ['stranger@example.com other', 'None of the groups'],
    ['unverified@example.com admins', 'Verify your e-mail'],
    ['owner admins', "the server's own"],
    ['', 'access_denied'],
  ])('a sign-in as "%s" is refused with the reason', async (as, message) => {
    expect(await login(as)).toMatchObject({ code: 4, stderr: expect.stringContaining(message) });
  });

  test("a callback is refused without its browser's cookie", async () => {
    const callback = await browse(`${url}/sign-in`, 'a@example.com admins', (next) => next.includes('/callback?'));
    expect(await browse(callback.url)).toMatchObject({ status: 401, text: expect.stringContaining('another browser') });
  });

  test("a terminal's code is refused without its verifier", async () => {
    const begun = `${url}/sign-in?port=${await freePort()}&challenge=${'a'.repeat(64)}`;
    const code = new URL(
      (await browse(begun, 'a@example.com admins', (next) => next.includes('/?code='))).url,
    ).searchParams.get('code');
    for (const path of ['/sign-in/token', '/browser-session'])
      expect(
        (
          await fetch(url + path, {
            method: 'POST',
            headers: { 'x-csrf-token': 'none' },
            body: JSON.stringify({ code, verifier: 'guess' }),
          })
        ).status,
      ).toBe(401);
  });

  test('a sign-in to the dashboard is recorded in the audit log', async () => {
    const browser = await startBrowser();
    try {
      const page = await newPage(browser);
      await page.goto(`${url}/app/`);
      await page.getByRole('link', { name: /single sign-on/i }).click();
      await page.locator('[name=login]').fill('admin@example.com admins');
      await page.keyboard.press('Enter');
      await page.shows('Active memories');
      await page.shows('admin@example.com');
    } finally {
      await browser.close();
    }
    const { records } = await api.get('/v1/audit?person=admin@example.com');
    expect(records).toContainEqual(expect.objectContaining({ operation: 'signIn', outcome: 'ok' }));
  });

  test('an MCP client is told the scopes that are named for it', async () =>
    expect(await (await fetch(`${url}/.well-known/oauth-protected-resource`)).json()).toMatchObject({
      scopes_supported: ['openid', 'email'],
    }));

  describe("an MCP client that finds the provider by the resource's metadata", () => {
    const seen = {};
    let refused;

    beforeAll(async () => {
      async function tokensFor(resource) {
        const kept = {};
        const authProvider = {
          redirectUrl: AGENT_CALLBACK,
          clientMetadata: {},
          clientInformation: () => ({ client_id: 'agent' }),
          tokens: () => kept.tokens,
          saveTokens: (tokens) => (kept.tokens = tokens),
          validateResourceURL: async () => new URL(resource),
          codeVerifier: () => kept.verifier,
          saveCodeVerifier: (verifier) => (kept.verifier = verifier),
          redirectToAuthorization: async (to) =>
            (kept.back = await browse(to, 'boss@example.com admins', (next) => next.startsWith(AGENT_CALLBACK))),
        };
        await auth(authProvider, { serverUrl: `${url}/mcp` });
        await auth(authProvider, {
          serverUrl: `${url}/mcp`,
          authorizationCode: new URL(kept.back.url).searchParams.get('code'),
        });
        return { authorization: `Bearer ${kept.tokens.access_token}` };
      }
      refused = await fetch(`${url}/mcp`, {
        method: 'POST',
        headers: await tokensFor('https://elsewhere.example/mcp'),
      });

      const headers = await tokensFor(`${url}/mcp`);
      const client = new Client({ name: 'test', version: '1' });
      await client.connect(
        new StreamableHTTPClientTransport(new URL(`${url}/mcp?project=shop`), { requestInit: { headers } }),
      );
      await client.callTool({ name: 'memory_write', arguments: { text: 'Quokkas guard the warehouse' } });
      await client.close();
      seen.author = (await api.project('shop').search('quokkas')).results[0].author;
      seen.apiStatus = (await fetch(`${url}/v1/tokens`, { headers })).status;

      await api.delete('/v1/members/boss@example.com');
      seen.statusAfterRemoval = (await fetch(`${url}/mcp`, { method: 'POST', headers })).status;
      seen.loginAfterRemoval = (await login('boss@example.com admins')).stderr;
    });

    test('is refused with a token for another resource', () => {
      expect(refused.status).toBe(401);
      expect(refused.headers.get('www-authenticate')).toContain('resource_metadata=');
    });

    test("writes as its person's agent", () => {
      expect(seen.author).toMatchObject({
        name: 'boss@example.com',
        kind: 'agent',
      });
    });

    test('cannot use its token on the HTTP API', () => {
      expect(seen.apiStatus).toBe(401);
    });

    test('is shut out with its person when that member is removed', () => {
      expect(seen.statusAfterRemoval).toBe(403);
      expect(seen.loginAfterRemoval).toContain('was removed');
    });

    test('does not keep its person from signing in once they are added again', async () => {
      await api.issue({ person: 'boss@example.com', globalRole: 'reader' });
      expect((await login('boss@example.com admins')).code).toBe(0);
    });
  });
});
