// This script runs a real OpenID Connect provider: `node identity-provider.js PORT GATEWAY_URL`.
// Whoever signs in as "NAME GROUP…" has that name and those groups.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const [port, gateway] = process.argv.slice(2);
const claimsOf = (login) => {
  const [email, ...groups] = login.split(' ');
  return { email, email_verified: !email.startsWith('unverified'), groups };
};
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { client_id: 'memory', client_secret: 'GOCSPX-client_secret.1', redirect_uris: [`${gateway}/sign-in/callback`] },
    { client_id: 'agent', token_endpoint_auth_method: 'none', redirect_uris: ['http://127.0.0.1/agent'] },
  ],
  jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ['email', 'email_verified'], profile: ['groups'] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...claimsOf(sub) }) }),
  extraTokenClaims: (_, { accountId }) => claimsOf(accountId),
  features: {
    // The provider's own pages load a font from the internet.
    devInteractions: { enabled: false },
    resourceIndicators: { getResourceServerInfo: () => ({ scope: '', accessTokenFormat: 'jwt' }) },
  },
});
const standard = provider.callback();

createServer(async (request, response) => {
  // Google compares the credentials as they come, without undoing any escapes.
  if (request.url === '/token' && atob(request.headers.authorization?.slice('Basic '.length) ?? '').includes('%'))
    return response.writeHead(401, { 'content-type': 'application/json' }).end('{"error":"invalid_client"}');
  if (!request.url.startsWith('/interaction/')) return standard(request, response);
  if (request.method === 'GET')
    return response
      .writeHead(200, { 'content-type': 'text/html' })
      .end('<link rel="icon" href="data:,"><form method="post"><input name="login"></form>');
  const accountId = new URLSearchParams(await text(request)).get('login');
  if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}).listen(port, '127.0.0.1');
