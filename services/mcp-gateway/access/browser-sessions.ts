import { Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { ProblemError } from '#contracts';
import { CSRF_HEADER } from '#contracts/dashboard';
import { sha256 } from '#contracts/sha256';
import { Database, onlyRow } from '#platform/database/database';
import { newSecret } from '#platform/ids';
import { cookieOf } from '../http/cookies.ts';
import { BrowserSession } from './entities.ts';

const LINK_SECONDS = 120;
export const SESSION_SECONDS = 14 * 86_400;

type Request = Pick<FastifyRequest, 'headers'>;

const linkHashOf = (code: string, challenge: string): string => sha256(JSON.stringify([code, challenge]));

/** Browsers share cookies between the ports of a host, and two servers may run on one. */
export const cookieNameFor = ({ headers }: Request): string =>
  `memory_session_${sha256(headers.host ?? '').slice(0, 8)}`;

/**
 * A session needs both the cookie and the CSRF header, so neither a cross-site request nor a cookie sent to another
 * port is enough.
 */
function sessionHashOf(request: Request): string {
  const cookie = cookieOf(request, cookieNameFor(request));
  return sha256(`${cookie} ${String(request.headers[CSRF_HEADER])}`);
}

/** A link or a session refers to a token by its hash, and so stops working when that token does. */
@Injectable()
export class BrowserSessions {
  constructor(private readonly database: Database) {}

  /** Makes a one-time link. With a challenge, only the terminal that knows the verifier can use it. */
  async makeLink(tokenHash: string, challenge = ''): Promise<{ code: string; expiresAt: string }> {
    const code = newSecret();
    return { code, expiresAt: await this.store('link', linkHashOf(code, challenge), tokenHash, LINK_SECONDS) };
  }

  /** Deletes the link, so that it works only once, and returns the hash of its token. */
  async consumeLink(code: string, challenge = ''): Promise<string> {
    const [link] = await this.database.query<{ tokenHash: string }>(
      `DELETE FROM gateway.browser_sessions WHERE kind = 'link' AND secret_hash = $1 AND expires_at > now() RETURNING token_hash AS "tokenHash"`,
      [linkHashOf(code, challenge)],
    );
    if (!link)
      throw new ProblemError(
        'unauthenticated',
        'This link has been used or has expired. Run "memory open" for another.',
      );
    return link.tokenHash;
  }

  async open(tokenHash: string): Promise<{ cookie: string; csrfToken: string }> {
    const [cookie, csrfToken] = [newSecret(), newSecret()];
    await this.store('session', sha256(`${cookie} ${csrfToken}`), tokenHash, SESSION_SECONDS);
    return { cookie, csrfToken };
  }

  async tokenHashOf(request: Request): Promise<string> {
    const [session] = await this.database.prepared.query<{ tokenHash: string }>(
      `SELECT token_hash AS "tokenHash" FROM gateway.browser_sessions WHERE kind = 'session' AND secret_hash = $1 AND expires_at > now()`,
      [sessionHashOf(request)],
    );
    if (!session) throw new ProblemError('unauthenticated', 'Your session has ended. Sign in again.');
    return session.tokenHash;
  }

  async close(request: Request): Promise<void> {
    await this.database.repository(BrowserSession).delete({ secretHash: sessionHashOf(request) });
  }

  private async store(
    kind: BrowserSession['kind'],
    secretHash: string,
    tokenHash: string,
    seconds: number,
  ): Promise<string> {
    const rows = await this.database.query<{ expiresAt: Date }>(
      `WITH expired AS (DELETE FROM gateway.browser_sessions WHERE expires_at <= now())
       INSERT INTO gateway.browser_sessions (secret_hash, kind, token_hash, expires_at)
       VALUES ($1, $2, $3, now() + make_interval(secs => $4))
       RETURNING expires_at AS "expiresAt"`,
      [secretHash, kind, tokenHash, seconds],
    );
    return onlyRow(rows).expiresAt.toISOString();
  }
}
