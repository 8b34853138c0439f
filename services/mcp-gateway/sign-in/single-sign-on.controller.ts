import { Controller, Get, Post, Query, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseInput, ProblemError } from '#contracts';
import { DASHBOARD_PATH } from '#contracts/dashboard';
import { MCP_PATH } from '#contracts/mcp';
import { sha256 } from '#contracts/sha256';
import { RESOURCE_METADATA_PATH, SIGN_IN_CALLBACK_PATH, SIGN_IN_PATH, SIGN_IN_TOKEN_PATH } from '#contracts/sign-in';
import { Cipher } from '#platform/cipher';
import { BrowserSessions } from '../access/browser-sessions.ts';
import { Members } from '../access/members.ts';
import { Tokens } from '../access/tokens.ts';
import { cookieOf, setCookie } from '../http/cookies.ts';
import { IdentityProvider, type Checks } from './provider.ts';

const COOKIE = 'memory_sign_in';
const TIMEOUT_SECONDS = 600;
export const METADATA_ROUTES = [RESOURCE_METADATA_PATH, RESOURCE_METADATA_PATH + MCP_PATH];

const Terminal = z.object({
  port: z.coerce.number().int().min(1024).max(65_535),
  challenge: z.string().regex(/^[\da-f]{64}$/),
});
const CodeExchange = z.object({ code: z.string().max(200), verifier: z.string().max(200) });

/** An attempt is stored in an encrypted cookie, so that any replica can handle the callback. */
interface Attempt {
  checks: Checks;
  terminal?: z.infer<typeof Terminal>;
  until: number;
}

@Controller()
export class SingleSignOnController {
  constructor(
    private readonly provider: IdentityProvider,
    private readonly cipher: Cipher,
    private readonly members: Members,
    private readonly tokens: Tokens,
    private readonly sessions: BrowserSessions,
  ) {}

  /** Serves the metadata of RFC 9728, by which an MCP client finds where to sign in. */
  @Get(METADATA_ROUTES)
  metadata(@Req() request: FastifyRequest): object {
    const { issuer, mcpScopes, publicUrl = `${request.protocol}://${request.host}` } = this.provider;
    return {
      resource: publicUrl + MCP_PATH,
      resource_name: 'Team Memory',
      bearer_methods_supported: ['header'],
      ...(issuer && { authorization_servers: [issuer], scopes_supported: mcpScopes }),
    };
  }

  @Get(SIGN_IN_PATH)
  async begin(@Query() query: object, @Res() reply: FastifyReply): Promise<unknown> {
    const terminal = 'port' in query ? parseInput(Terminal, { ...query }) : undefined;
    try {
      const { url, checks } = await this.provider.begin();
      const attempt: Attempt = { checks, terminal, until: Date.now() + 1000 * TIMEOUT_SECONDS };
      // The cookie is Lax, because the browser returns from the provider's site.
      setCookie(reply, COOKIE, this.cipher.seal(JSON.stringify(attempt)), {
        seconds: TIMEOUT_SECONDS,
        sameSite: 'Lax',
        isSecure: this.provider.publicUrl!.startsWith('https:'),
      });
      return reply.redirect(url, 303);
    } catch (error) {
      return refuse(reply, error, terminal);
    }
  }

  @Get(SIGN_IN_CALLBACK_PATH)
  async finish(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<unknown> {
    const attempt = this.attemptOf(request);
    reply.header('referrer-policy', 'no-referrer');
    try {
      if (!attempt)
        throw new ProblemError(
          'unauthenticated',
          'This sign-in has expired, or was begun in another browser or under another host name. Begin again.',
        );
      setCookie(reply, COOKIE, '', { seconds: 0, sameSite: 'Lax', isSecure: false });
      const tokenHash = await this.members.signIn(
        await this.provider.finish(request.url.replace(/^[^?]*/, ''), attempt.checks),
      );
      const { code } = await this.sessions.makeLink(tokenHash, attempt.terminal?.challenge);
      return reply.redirect(
        attempt.terminal ? terminalUrl(attempt.terminal, { code }) : `${DASHBOARD_PATH}/#code=${code}`,
        303,
      );
    } catch (error) {
      return refuse(reply, error, attempt?.terminal);
    }
  }

  @Post(SIGN_IN_TOKEN_PATH)
  async exchangeCode(@Req() request: FastifyRequest): Promise<{ token: string }> {
    const { code, verifier } = parseInput(CodeExchange, request.body);
    return { token: await this.tokens.replaceSecret(await this.sessions.consumeLink(code, sha256(verifier))) };
  }

  private attemptOf(request: FastifyRequest): Attempt | undefined {
    try {
      const attempt = JSON.parse(this.cipher.open(cookieOf(request, COOKIE) ?? '')) as Attempt;
      return attempt.until > Date.now() ? attempt : undefined;
    } catch {
      return undefined;
    }
  }
}

const terminalUrl = ({ port }: { port: number }, outcome: Record<string, string>): string =>
  `http://127.0.0.1:${port}/?${new URLSearchParams(outcome).toString()}`;

/** The refusal is plain text, so that nothing in it can be read as markup. */
function refuse(reply: FastifyReply, error: unknown, terminal: Attempt['terminal']): unknown {
  if (!(error instanceof ProblemError)) throw error;
  const { status, detail } = error.problem;
  return terminal
    ? reply.redirect(terminalUrl(terminal, { error: detail }), 303)
    : reply.status(status).type('text/plain; charset=utf-8').send(`${detail}\n`);
}
