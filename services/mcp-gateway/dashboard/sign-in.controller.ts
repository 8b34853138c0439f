import { Controller, Delete, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseInput, ProblemError } from '#contracts';
import { BROWSER_SESSION_PATH, CSRF_HEADER } from '#contracts/dashboard';
import { sha256 } from '#contracts/sha256';
import { Audit } from '../access/audit.ts';
import { Authenticator } from '../access/authenticator.ts';
import { BrowserSessions, cookieNameFor, SESSION_SECONDS } from '../access/browser-sessions.ts';
import { setCookie } from '../http/cookies.ts';

const Secret = z.string().trim().min(1).max(1000);
const SignIn = z.union([z.object({ code: Secret }), z.object({ token: Secret })], 'give a code or a token');

function setSession(request: FastifyRequest, reply: FastifyReply, value: string, seconds: number): void {
  // A proxy may terminate TLS, so the browser's Origin header decides.
  const isSecure = !!request.headers.origin?.startsWith('https:');
  setCookie(reply, cookieNameFor(request), value, { seconds, sameSite: 'Strict', isSecure });
}

@Controller()
export class SignInController {
  constructor(
    private readonly authenticator: Authenticator,
    private readonly sessions: BrowserSessions,
    private readonly audit: Audit,
  ) {}

  @Post(BROWSER_SESSION_PATH)
  async signIn(@Req() request: FastifyRequest, @Res({ passthrough: true }) reply: FastifyReply): Promise<object> {
    // No other site's page can send this header, so none can sign a browser in as somebody else.
    if (request.headers[CSRF_HEADER] === undefined) throw new ProblemError('forbidden', 'Sign in from the dashboard.');
    const given = parseInput(SignIn, request.body);
    const tokenHash = 'code' in given ? await this.sessions.consumeLink(given.code) : sha256(given.token);
    const caller = await this.authenticator.callerWith(tokenHash);
    if (caller.kind !== 'person')
      throw new ProblemError('forbidden', "The dashboard is for people, and this token is an agent's. Use your own.");
    const { cookie, csrfToken } = await this.audit.around(
      { caller, operation: 'openDashboard', isAlwaysAudited: true },
      () => this.sessions.open(tokenHash),
    );
    setSession(request, reply, cookie, SESSION_SECONDS);
    return { csrfToken };
  }

  @Delete(BROWSER_SESSION_PATH)
  async signOut(@Req() request: FastifyRequest, @Res({ passthrough: true }) reply: FastifyReply): Promise<object> {
    await this.sessions.close(request);
    setSession(request, reply, '', 0);
    return {};
  }
}
