import { Injectable, Logger, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { RateLimiterMemory, RateLimiterRes } from 'rate-limiter-flexible';
import { ProblemError, RUNNER_JOB_PATH, VERSION, VERSION_HEADER, type Caller } from '#contracts';
import { BROWSER_SESSION_PATH } from '#contracts/dashboard';
import { MCP_PATH } from '#contracts/mcp';
import { RESOURCE_METADATA_PATH, SIGN_IN_CALLBACK_PATH, SIGN_IN_PATH, SIGN_IN_TOKEN_PATH } from '#contracts/sign-in';
import { Config } from '#platform/config';
import { openScope, REQUEST_ID_HEADER, type Scope } from '#platform/tracing';
import { Authenticator } from '../access/authenticator.ts';
import { DASHBOARD_ROUTES } from '../dashboard/files.ts';
import { AccessTokens } from '../sign-in/access-tokens.ts';
import { IdentityProvider } from '../sign-in/provider.ts';
import { METADATA_ROUTES } from '../sign-in/single-sign-on.controller.ts';
import { CALLBACK_ROUTE, START_ROUTE } from '../workspace-services/consent-routes.ts';
import { checkShape, SMALL_BODY } from './body-limits.ts';
import { WEBHOOK_ROUTE } from '../webhooks/webhooks.ts';

declare module 'fastify' {
  interface FastifyRequest {
    /** This is set on every route that is not public. */
    caller: Caller;
    scope: Scope;
  }
}

/** Every other route, present or future, needs a token. */
const PUBLIC_ROUTES = new Set([
  ...['/healthz', '/readyz', '/openapi.json', WEBHOOK_ROUTE, RUNNER_JOB_PATH, CALLBACK_ROUTE, START_ROUTE],
  ...DASHBOARD_ROUTES,
  ...METADATA_ROUTES,
]);
const SIGN_IN_ROUTES = [BROWSER_SESSION_PATH, SIGN_IN_PATH, SIGN_IN_CALLBACK_PATH, SIGN_IN_TOKEN_PATH];
const SIGN_INS_PER_MINUTE = 600;

/** Authenticates, rate-limits and logs every request before its body is read. */
@Injectable()
export class RequestGuard implements OnModuleInit {
  private readonly logger = new Logger('Http');
  private readonly perToken: RateLimiterMemory;
  /**
   * The two limits are separate, so that an agent with a revoked token does not keep people at its address from signing
   * in.
   */
  private readonly badTokens = new RateLimiterMemory({ points: SIGN_INS_PER_MINUTE, duration: 60 });
  private readonly signIns = new RateLimiterMemory({ points: SIGN_INS_PER_MINUTE, duration: 60 });

  constructor(
    config: Config,
    private readonly host: HttpAdapterHost,
    private readonly authenticator: Authenticator,
    private readonly accessTokens: AccessTokens,
    private readonly provider: IdentityProvider,
  ) {
    this.perToken = new RateLimiterMemory({ points: config.settings.MEMORY_RATE_LIMIT, duration: 60 });
    // The hook is added here because Nest adds its controllers' routes before it calls `onModuleInit`.
    host.httpAdapter.getInstance<FastifyInstance>().addHook('onRoute', (route) => {
      route.bodyLimit ??= (route.config?.body ?? SMALL_BODY).bytes;
    });
  }

  onModuleInit(): void {
    const fastify = this.host.httpAdapter.getInstance<FastifyInstance>();
    fastify.addHook('onRequest', (request, reply, done) => this.trace(request, reply).run(done));
    fastify.addHook('onRequest', (request, reply) => this.authenticate(request, reply));
    // Reading the body loses the request's async scope, so it is entered again.
    fastify.addHook('preValidation', (request, _reply, done) => request.scope.run(done));
    // Every body is parsed as JSON whatever its Content-Type, because curl labels JSON as a form by default.
    fastify.removeAllContentTypeParsers();
    fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (request, body, done) => {
      const { body: limit = SMALL_BODY, carriesLog } = request.routeOptions.config;
      try {
        checkShape(body as Buffer, limit.values);
        const text = new TextDecoder('utf-8', { fatal: !carriesLog }).decode(body as Buffer);
        done(null, body.length === 0 ? {} : JSON.parse(text));
      } catch (error) {
        done(
          error instanceof ProblemError
            ? error
            : new ProblemError(
                'invalid_input',
                'The body is not valid JSON in UTF-8. Check its syntax and its encoding.',
              ),
        );
      }
    });
  }

  /** Logs the route, and never the path or query, which may hold a user's words. */
  private trace(request: FastifyRequest, reply: FastifyReply): Scope {
    const name = `${request.method} ${request.routeOptions.url ?? '(no route)'}`;
    const scope = (request.scope = openScope(name, request.headers));
    reply.raw.setHeader(REQUEST_ID_HEADER, scope.requestId).once('close', () => {
      const { statusCode } = reply.raw;
      scope.run(() =>
        this.logger[statusCode < 400 ? 'debug' : 'log'](`${name} ${statusCode} ${Math.round(reply.elapsedTime)} ms`),
      );
      scope.end(statusCode >= 500 ? `HTTP ${statusCode}` : undefined);
    });
    return scope;
  }

  private async authenticate(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    reply.headers({ [VERSION_HEADER]: VERSION, 'x-content-type-options': 'nosniff', 'cache-control': 'no-store' });
    const route = request.routeOptions.url ?? '';
    if (PUBLIC_ROUTES.has(route)) return;
    if (SIGN_IN_ROUTES.includes(route)) return consume(this.signIns, request.ip, reply);
    try {
      const signedIn = route === MCP_PATH ? await this.accessTokens.callerOf(request.headers.authorization) : undefined;
      request.caller = signedIn ?? (await this.authenticator.callerOf(request));
    } catch (error) {
      if (!(error instanceof ProblemError) || error.code !== 'unauthenticated') throw error;
      await consume(this.badTokens, request.ip, reply);
      const { issuer, publicUrl } = this.provider;
      if (issuer && route === MCP_PATH)
        reply.header('www-authenticate', `Bearer resource_metadata="${publicUrl}${RESOURCE_METADATA_PATH}${MCP_PATH}"`);
      throw error;
    }
    await consume(this.perToken, request.caller.tokenId ?? 'admin', reply);
  }
}

async function consume(limiter: RateLimiterMemory, key: string, reply: FastifyReply): Promise<void> {
  await limiter.consume(key).catch((refusal: unknown) => {
    if (!(refusal instanceof RateLimiterRes)) throw refusal;
    const seconds = Math.ceil(refusal.msBeforeNext / 1000);
    reply.header('retry-after', seconds);
    throw new ProblemError(
      'rate_limited',
      `That is more than ${limiter.points} requests in a minute. Try again in ${seconds} s.`,
    );
  });
}
