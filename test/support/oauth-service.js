import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { InvalidGrantError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';

const said = (text) => ({ content: [{ type: 'text', text }] });

/**
 * Starts the SDK's OAuth server on loopback, with an MCP server behind it. Refresh tokens rotate. The browser's cookie
 * names the account that consents. With `client` it registers no others. With `hasSessions` it is stateful and streams.
 */
export async function startOAuthService({ client, hasSessions = false } = {}) {
  const app = createMcpExpressApp();
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
  const resource = new URL('/mcp', issuerUrl);
  const [clients, codes, accessTokens, refreshTokens, sessions] = Array.from({ length: 5 }, () => new Map());
  if (client) clients.set(client.client_id, client);
  const service = {
    url: resource.href,
    accessTokens,
    refreshTokens,
    sessions,
    secrets: [],
    seenHeaders: [],
    refreshes: 0,
    lifetime: 3600,
    outage: undefined,
    stop: () => listener.close().closeAllConnections(),
  };

  const issue = (table, value) => {
    const secret = randomBytes(20).toString('hex');
    table.set(secret, value);
    service.secrets.push(secret);
    return secret;
  };
  const redeem = (table, secret, askedFor) => {
    const grant = table.get(secret);
    if (!table.delete(secret) || askedFor?.href !== resource.href) throw new InvalidGrantError('Not valid');
    const [access_token, refresh_token] = [issue(accessTokens, grant), issue(refreshTokens, grant)];
    return { token_type: 'Bearer', access_token, refresh_token, expires_in: service.lifetime };
  };
  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: client ? undefined : (given) => (clients.set(given.client_id, given), given),
    },
    async authorize(_client, { redirectUri, state, codeChallenge }, response) {
      const account = /account=(\w+)/.exec(response.req.headers.cookie ?? '')?.[1];
      const answer = account
        ? { code: issue(codes, { account, codeChallenge }) }
        : { error: 'access_denied', error_description: '<b>Not today</b>' };
      response.redirect(`${redirectUri}?${new URLSearchParams({ ...answer, state, iss: issuerUrl.href })}`);
    },
    challengeForAuthorizationCode: async (_client, code) => codes.get(code)?.codeChallenge ?? '',
    exchangeAuthorizationCode: async (_client, code, _verifier, _uri, askedFor) => redeem(codes, code, askedFor),
    async exchangeRefreshToken(_client, token, _scopes, askedFor) {
      service.refreshes += 1;
      return redeem(refreshTokens, token, askedFor);
    },
    revokeToken: async (_client, { token }) => void refreshTokens.delete(token),
    async verifyAccessToken(token) {
      if (!accessTokens.has(token)) throw new InvalidTokenError('Not valid');
      return { token, scopes: [], expiresAt: Date.now() / 1000 + 60, extra: accessTokens.get(token) };
    },
  };

  app.use((request, response, next) => {
    service.seenHeaders.push(JSON.stringify(request.headers));
    if (service.outage === 'down') response.status(503).send(`Away. You sent ${request.headers.authorization}`);
    else if (service.outage !== 'silent') next();
  });
  const unlimited = { rateLimit: false };
  app.use(
    mcpAuthRouter({
      provider,
      issuerUrl,
      resourceServerUrl: resource,
      authorizationOptions: unlimited,
      tokenOptions: unlimited,
      clientRegistrationOptions: unlimited,
    }),
  );
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resource);
  app.all('/mcp', requireBearerAuth({ verifier: provider, resourceMetadataUrl }), async (request, response) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: hasSessions ? () => randomBytes(8).toString('hex') : undefined,
        enableJsonResponse: !hasSessions,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: (id) => sessions.delete(id),
      });
      await toolServer().connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
  return service;
}

function toolServer() {
  const server = new McpServer({ name: 'service', version: '1' });
  server.registerTool('greet', { inputSchema: { word: z.string() } }, ({ word }, { authInfo }) =>
    said(`${word}, ${authInfo.extra.account}`),
  );
  server.registerTool('echo_token', {}, ({ authInfo }) => said(`You sent ${authInfo.token}`));
  server.registerTool('flood', {}, () => said('x'.repeat(5 * 2 ** 20)));
  return server;
}

/** This object keeps the gateway's latest cookie, as one person's browser would. */
const USUAL_BROWSER = {};

/** Makes one request as a browser that is signed in to the services as `account`. */
export async function visit(url, account, browser = USUAL_BROWSER) {
  const cookie = [account && `account=${account}`, browser.cookie].filter(Boolean).join('; ');
  const response = await fetch(url, { redirect: 'manual', headers: { cookie } });
  browser.cookie = response.headers.get('set-cookie')?.split(';')[0] ?? browser.cookie;
  const [type, next] = ['content-type', 'location'].map((name) => response.headers.get(name));
  return { url, status: response.status, type, next, text: await response.text() };
}

/** Follows a consent address to its last page. With no account, consent is denied. */
export async function browse(url, account, browser) {
  const page = await visit(url, account, browser);
  return page.next ? browse(page.next, account, browser) : page;
}
