import { Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { ProblemError, type Caller } from '#contracts';
import { CSRF_HEADER } from '#contracts/dashboard';
import { sha256 } from '#contracts/sha256';
import { Config } from '#platform/config';
import { NOW } from '#platform/database/columns';
import { Database } from '#platform/database/database';
import { AccessCache } from './access-cache.ts';
import { BrowserSessions } from './browser-sessions.ts';
import { StoredToken } from './entities.ts';
import { tokenBySecretHash } from './token-table.ts';

/** Single sign-on issues its tokens under this name. */
export const SINGLE_SIGN_ON = 'single sign-on';

/** Recording every use of a token would turn each read into a write. */
const LAST_USE_INTERVAL_MS = 600_000;

export const OWNER: Caller = {
  tokenId: null,
  name: 'admin token',
  person: 'owner',
  kind: 'person',
  globalRole: 'admin',
  grants: [],
  userModel: true,
  expiresAt: null,
};

/** Identifies the caller from a request's token or browser session. */
@Injectable()
export class Authenticator {
  private readonly adminHash?: string;

  constructor(
    config: Config,
    private readonly cache: AccessCache,
    private readonly database: Database,
    private readonly sessions: BrowserSessions,
  ) {
    this.adminHash = config.adminToken && sha256(config.adminToken);
  }

  async callerOf(request: Pick<FastifyRequest, 'headers'>): Promise<Caller> {
    const { authorization, [CSRF_HEADER]: csrfToken } = request.headers;
    if (!authorization && csrfToken) return this.callerWith(await this.sessions.tokenHashOf(request));
    const secret = /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
    if (!secret) throw refusal('Send a token, as "Authorization: Bearer TOKEN".');
    return this.callerWith(sha256(secret));
  }

  async tokenHashOf({ tokenId }: Caller): Promise<string> {
    if (tokenId === null) return this.adminHash!;
    return (await this.database.repository(StoredToken).findOneByOrFail({ id: tokenId })).secretHash;
  }

  /** Hashes are compared, so the time taken says nothing about the secret. */
  async callerWith(hash: string): Promise<Caller> {
    if (hash === this.adminHash) return OWNER;
    const caches = await this.cache.current();
    const token = caches.tokens.get(hash) ?? (await tokenBySecretHash(this.database.prepared, hash));
    if (!token) throw refusal('This server does not know that token. Check it, or ask an admin for a new one.');
    caches.tokens.set(hash, token);
    const { id, name, person, kind, globalRole, grants, userModel, expiresAt, revokedAt } = token;
    const advice = name === SINGLE_SIGN_ON ? 'Sign in again, with "memory login URL".' : 'Ask an admin for a new one.';
    if (revokedAt) throw refusal(`This token was revoked. ${advice}`);
    if (expiresAt && Date.parse(expiresAt) <= Date.now())
      throw refusal(`This token expired on ${expiresAt}. ${advice}`);
    // A request does not wait for this, and a full disk does not fail it.
    if (Date.now() - Date.parse(token.lastUsedAt ?? '1970') > LAST_USE_INTERVAL_MS) {
      token.lastUsedAt = new Date().toISOString();
      this.database
        .repository(StoredToken)
        .update({ id }, { lastUsedAt: NOW })
        .catch(() => undefined);
    }
    const caller = { tokenId: id, name, person, kind, globalRole, grants, userModel, expiresAt };
    this.cache.rememberCheck(caller, caches);
    return caller;
  }
}

const refusal = (detail: string): ProblemError => new ProblemError('unauthenticated', detail);
