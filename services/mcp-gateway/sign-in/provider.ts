import { Injectable, Logger } from '@nestjs/common';
import type { JWTVerifyGetKey } from 'jose';
import type { ClientAuth, Configuration } from 'openid-client';
import { messageOf, ProblemError } from '#contracts';
import { MCP_PATH } from '#contracts/mcp';
import { SIGN_IN_CALLBACK_PATH } from '#contracts/sign-in';
import { Config } from '#platform/config';
import { identityOf, type Identity } from './identity.ts';

const REQUEST_SECONDS = 10;

/** These values tie the provider's answer to the browser that asked. */
export interface Checks {
  state: string;
  nonce: string;
  verifier: string;
}

/** Calls the team's OpenID Connect provider. The libraries for that are loaded on first use. */
@Injectable()
export class IdentityProvider {
  readonly issuer?: string;
  readonly mcpScopes: string[];
  private readonly scopes: string[];
  /** This is set whenever there is an issuer. */
  readonly publicUrl?: string;
  private discovered?: Promise<Configuration>;
  private keys?: JWTVerifyGetKey;

  constructor(private readonly config: Config) {
    const { MEMORY_OIDC_ISSUER, MEMORY_OIDC_SCOPES, MEMORY_PUBLIC_URL } = config.settings;
    // This is checked here and not with the other settings, since only the gateway is given these two.
    if (MEMORY_OIDC_ISSUER && !(MEMORY_PUBLIC_URL && config.settings.MEMORY_SECRET_KEY))
      throw new ProblemError(
        'invalid_input',
        'Set MEMORY_PUBLIC_URL and MEMORY_SECRET_KEY along with MEMORY_OIDC_ISSUER.',
      );
    this.issuer = MEMORY_OIDC_ISSUER;
    this.scopes = [...new Set(['openid', ...MEMORY_OIDC_SCOPES])];
    this.mcpScopes = config.settings.MEMORY_OIDC_MCP_SCOPES ?? this.scopes;
    this.publicUrl = MEMORY_PUBLIC_URL?.replace(/\/+$/, '');
  }

  async begin(): Promise<{ url: string; checks: Checks }> {
    const [oidc, configuration] = await Promise.all([import('openid-client'), this.discover()]);
    const checks = { state: oidc.randomState(), nonce: oidc.randomNonce(), verifier: oidc.randomPKCECodeVerifier() };
    const url = oidc.buildAuthorizationUrl(configuration, {
      redirect_uri: this.publicUrl + SIGN_IN_CALLBACK_PATH,
      scope: this.scopes.join(' '),
      state: checks.state,
      nonce: checks.nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(checks.verifier),
      code_challenge_method: 'S256',
    });
    return { url: url.href, checks };
  }

  /** `query` is the callback's query string, with its question mark. */
  async finish(query: string, { state, nonce, verifier }: Checks): Promise<Identity> {
    const [oidc, configuration] = await Promise.all([import('openid-client'), this.discover()]);
    const { MEMORY_OIDC_NAME_CLAIM: nameClaim, MEMORY_OIDC_GROUPS_CLAIM: groupsClaim } = this.config.settings;
    try {
      const callback = new URL(this.publicUrl + SIGN_IN_CALLBACK_PATH + query);
      const tokens = await oidc.authorizationCodeGrant(configuration, callback, {
        expectedState: state,
        expectedNonce: nonce,
        pkceCodeVerifier: verifier,
      });
      const claims = tokens.claims()!;
      const isComplete =
        [nameClaim, groupsClaim, ...(nameClaim === 'email' ? ['email_verified'] : [])].every(
          (claim) => claim in claims,
        ) || !configuration.serverMetadata().userinfo_endpoint;
      return this.identityIn({
        ...(!isComplete && (await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub))),
        ...claims,
      });
    } catch (error) {
      if (error instanceof ProblemError) throw error;
      const code = error instanceof Error && 'error' in error ? /^\w{1,40}$/.exec(String(error.error))?.[0] : undefined;
      Logger.warn(`A sign-in failed: ${code ?? messageOf(error)}`, 'SignIn');
      throw new ProblemError(
        'unauthenticated',
        `The provider did not sign you in (${code ?? "the server's log says why"}). Try again.`,
      );
    }
  }

  /** Verifies an access token that the provider issued to an MCP client for this server. */
  async verify(accessToken: string): Promise<Identity & { expiresAt: string }> {
    const [jose, configuration] = await Promise.all([import('jose'), this.discover()]);
    const { issuer, jwks_uri: keysUrl } = configuration.serverMetadata();
    const audience = this.config.settings.MEMORY_OIDC_AUDIENCE ?? this.publicUrl + MCP_PATH;
    this.keys ??= jose.createRemoteJWKSet(new URL(keysUrl!));
    const { payload } = await jose
      .jwtVerify(accessToken, this.keys, { issuer, audience, requiredClaims: ['exp'] })
      .catch((error: unknown) => {
        if (!(error instanceof jose.errors.JOSEError) || error instanceof jose.errors.JWKSTimeout)
          throw unreachable(error);
        throw new ProblemError(
          'unauthenticated',
          `This access token is not valid for ${audience} (${error.code}). Sign in again.`,
        );
      });
    return { ...this.identityIn(payload), expiresAt: new Date(payload.exp! * 1000).toISOString() };
  }

  private identityIn(claims: Record<string, unknown>): Identity {
    const {
      MEMORY_OIDC_NAME_CLAIM: nameClaim,
      MEMORY_OIDC_GROUPS_CLAIM: groupsClaim,
      MEMORY_OIDC_ROLES: roles = [],
    } = this.config.settings;
    return identityOf(claims, { nameClaim, groupsClaim, roles });
  }

  private async discover(): Promise<Configuration> {
    if (!this.issuer)
      throw new ProblemError(
        'not_found',
        'This server has no single sign-on. Use a token, or ask its operator to set MEMORY_OIDC_ISSUER.',
      );
    const oidc = await import('openid-client');
    const { MEMORY_OIDC_CLIENT_ID: clientId, MEMORY_OIDC_CLIENT_SECRET: secret } = this.config.settings;
    const issuer = new URL(this.issuer);
    // The settings allow http on loopback only.
    const options = {
      timeout: REQUEST_SECONDS,
      execute: issuer.protocol === 'http:' ? [oidc.allowInsecureRequests] : [],
    };
    return (this.discovered ??= oidc
      .discovery(issuer, clientId!, undefined, secret ? withSecret(secret) : oidc.None(), options)
      .catch((error: unknown) => {
        this.discovered = undefined;
        throw unreachable(error);
      }));
  }
}

/** The library's own Basic scheme escapes `-`, `_` and `.` too, and Google does not undo that. */
const withSecret =
  (secret: string): ClientAuth =>
  ({ token_endpoint_auth_methods_supported: methods }, { client_id: id }, body, headers) => {
    if (!methods || methods.includes('client_secret_basic'))
      return headers.set('authorization', `Basic ${btoa([id, secret].map(encodeURIComponent).join(':'))}`);
    body.set('client_id', id);
    body.set('client_secret', secret);
  };

const unreachable = (error: unknown): ProblemError =>
  new ProblemError(
    'unavailable',
    `The identity provider cannot be used (${messageOf(error)}). Try again, or ask the operator to check MEMORY_OIDC_ISSUER.`,
  );
