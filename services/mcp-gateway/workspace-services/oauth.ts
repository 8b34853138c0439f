import {
  auth,
  extractWWWAuthenticateParams,
  refreshAuthorization,
  selectClientAuthMethod,
  type OAuthClientProvider,
} from '@modelcontextprotocol/sdk/client/auth.js';
import { InvalidClientError, InvalidGrantError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import { MCP_SERVER } from '#contracts/mcp';
import type { WorkspaceService } from '#platform/service-bundle';
import type { Credential, Handshake } from './sealed-records.ts';
import { failureOf, requireSafe, withService } from './service-fetch.ts';

const OAUTH_SECONDS = 15;
const REVOKE_SECONDS = 5;

export function askConsent(
  service: WorkspaceService,
  redirectUrl: string,
  state: string,
): Promise<{ consentUrl: string; handshake: Handshake }> {
  return withService(service, OAUTH_SECONDS, async (fetchFn) => {
    // The service's refusal of a request without a token says where its metadata is, and which scope it wants.
    const challenge = await fetchFn(service.url, {
      method: 'POST',
      redirect: 'manual',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
    });
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(challenge);
    const handshake: Handshake = { redirectUrl };
    let consentUrl = '';
    const provider: OAuthClientProvider = {
      ...providerOf(service, handshake),
      state: () => state,
      redirectToAuthorization: (url) => void (consentUrl = requireSafe(service, url).href),
    };
    await auth(provider, { serverUrl: service.url, scope: service.scope ?? scope, resourceMetadataUrl, fetchFn });
    return { consentUrl, handshake };
  });
}

export function redeem(
  service: WorkspaceService,
  handshake: Handshake,
  { code, iss }: { code: string; iss?: string },
): Promise<Credential> {
  return withService(service, OAUTH_SECONDS, async (fetchFn) => {
    const discovery = handshake.discovery!;
    const issuer = discovery.authorizationServerMetadata?.issuer;
    if (iss && issuer && iss !== issuer) throw failureOf(service, 'answered through another issuer than was asked');
    let tokens!: OAuthTokens;
    const provider: OAuthClientProvider = {
      ...providerOf(service, handshake),
      saveTokens: (given) => void (tokens = given),
    };
    await auth(provider, { serverUrl: service.url, authorizationCode: code, fetchFn });
    return { discovery, client: handshake.client, ...withRefreshTime(tokens) };
  });
}

/**
 * Returns undefined if new consent is needed. If the service is merely unavailable, it throws and the credential stays
 * valid.
 */
export function refresh(service: WorkspaceService, credential: Credential): Promise<Credential | undefined> {
  return withService(service, OAUTH_SECONDS, async (fetchFn) => {
    const { discovery, tokens } = credential;
    const clientInformation = clientOf(service, credential);
    if (!tokens.refresh_token || !clientInformation) return undefined;
    try {
      const renewed = await refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        resource: discovery.resourceMetadata?.resource,
        refreshToken: tokens.refresh_token,
        clientInformation,
        fetchFn,
      });
      return { ...credential, ...withRefreshTime(renewed) };
    } catch (error) {
      // A typo in the operator's client secret must not cost everyone their consent.
      if (error instanceof InvalidGrantError || (error instanceof InvalidClientError && credential.client)) return;
      throw error;
    }
  });
}

/** Revokes a token as RFC 7009 describes, if the service supports that. */
export function revoke(service: WorkspaceService, credential: Credential): Promise<void> {
  return withService(service, REVOKE_SECONDS, async (fetchFn) => {
    const { discovery, tokens } = credential;
    const [metadata, client] = [discovery.authorizationServerMetadata, clientOf(service, credential)];
    if (!client || !metadata || !('revocation_endpoint' in metadata) || !metadata.revocation_endpoint) return;
    const method = selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []);
    const body = new URLSearchParams({ token: tokens.refresh_token ?? tokens.access_token });
    const headers = new Headers();
    if (method === 'client_secret_basic')
      headers.set('authorization', `Basic ${btoa(`${client.client_id}:${client.client_secret}`)}`);
    else body.set('client_id', client.client_id);
    if (method === 'client_secret_post') body.set('client_secret', client.client_secret ?? '');
    const { ok } = await fetchFn(String(metadata.revocation_endpoint), {
      method: 'POST',
      redirect: 'manual',
      headers,
      body,
    });
    if (!ok) throw failureOf(service, 'refused to revoke a token');
  });
}

function clientOf(
  { clientId, clientSecret, issuer }: WorkspaceService,
  { client }: Pick<Handshake, 'client'>,
): OAuthClientInformationMixed | undefined {
  return client ?? (clientId ? { client_id: clientId, client_secret: clientSecret, issuer } : undefined);
}

function providerOf(service: WorkspaceService, handshake: Handshake): OAuthClientProvider {
  return {
    redirectUrl: handshake.redirectUrl,
    clientMetadata: {
      client_name: MCP_SERVER.name,
      redirect_uris: [handshake.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => clientOf(service, handshake),
    saveClientInformation: service.clientId ? undefined : (client) => void (handshake.client = client),
    discoveryState: () => handshake.discovery,
    saveDiscoveryState: (discovery) => void (handshake.discovery = discovery),
    codeVerifier: () => handshake.verifier!,
    saveCodeVerifier: (verifier) => void (handshake.verifier = verifier),
    tokens: () => undefined,
    saveTokens: () => undefined,
    redirectToAuthorization: () => undefined,
  };
}

/** A token is renewed after nine tenths of its life. One that cannot be renewed is used until it is refused. */
function withRefreshTime(tokens: OAuthTokens): Pick<Credential, 'tokens' | 'refreshAt'> {
  const { expires_in: seconds, refresh_token: isRenewable } = tokens;
  return { tokens, refreshAt: seconds && isRenewable ? Date.now() + seconds * 900 : undefined };
}
