import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { ProblemError } from '#contracts';
import { CONSENT_START_PATH, DASHBOARD_PATH } from '#contracts/dashboard';
import { Config } from '#platform/config';
import { newSecret } from '#platform/ids';
import { cookieOf, setCookie } from '../http/cookies.ts';
import { ServiceConfig } from './service-config.ts';
import { CALLBACK_PATH, Consent, type Outcome } from './consent.ts';

export const CALLBACK_ROUTE = `${CALLBACK_PATH}/:service`;
export const START_ROUTE = `${CONSENT_START_PATH}/:link`;

const COOKIE = 'memory_consent';
const USED = 'This request for consent was used, cancelled or has expired.';
const QUOTED_CHARACTERS = 300;
const TRY_AGAIN = 'To try again, run "memory tools connect".';

/**
 * Serves the routes where a browser begins its consent and where a service sends it back. A cookie proves that it is
 * the same browser.
 */
@Injectable()
export class ConsentRoutes implements OnModuleInit {
  constructor(
    private readonly config: Config,
    private readonly host: HttpAdapterHost,
    private readonly serviceConfig: ServiceConfig,
    private readonly consent: Consent,
  ) {}

  onModuleInit(): void {
    if (!this.serviceConfig.feature.available) return;
    const fastify = this.host.httpAdapter.getInstance<FastifyInstance>();
    // HEAD is not served, because a link preview would use up the link or the state.
    fastify.get<{ Params: { link: string } }>(
      START_ROUTE,
      { exposeHeadRoute: false },
      async ({ params: { link } }, reply) => {
        reply.header('referrer-policy', 'no-referrer');
        if (this.consent.needsSignIn)
          return reply.redirect(
            `${DASHBOARD_PATH}/settings/?${new URLSearchParams({ tab: 'services', consent: link }).toString()}`,
            303,
          );
        const url = await this.start(link, reply);
        return url
          ? reply.redirect(url, 303)
          : reply
              .status(400)
              .type('text/plain; charset=utf-8')
              .send(`${pageOf({ status: 'unknown' })}\n`);
      },
    );
    // The dashboard calls this route, which needs its session.
    fastify.post<{ Body: { link?: unknown } | null }>(CONSENT_START_PATH, async ({ body, caller }, reply) => {
      const url = await this.start(String(body?.link), reply, caller.person);
      if (!url) throw new ProblemError('not_found', `${USED} ${TRY_AGAIN}`);
      return { url };
    });
    fastify.get<{ Params: { service: string }; Querystring: Record<string, unknown> }>(
      CALLBACK_ROUTE,
      { exposeHeadRoute: false },
      async ({ params, query, headers }, reply) => {
        const given = Object.fromEntries(
          Object.entries(query).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
        );
        const outcome = await this.consent.answer(params.service, given, cookieOf({ headers }, COOKIE));
        reply.header('referrer-policy', 'no-referrer');
        if (outcome.status === 'pending') return reply.redirect(outcome.consentUrl, 303);
        // The page is plain text, so that a service's words cannot be read as markup.
        reply.status(outcome.status === 'connected' ? 200 : 400).type('text/plain; charset=utf-8');
        return reply.send(`${pageOf(outcome, given.error_description)}\n`);
      },
    );
  }

  private async start(link: string, reply: FastifyReply, signedIn?: string): Promise<string | undefined> {
    const { MEMORY_CONSENT_SECONDS: seconds, MEMORY_PUBLIC_URL: publicUrl } = this.config.settings;
    const browser = newSecret();
    const url = await this.consent.start(link, browser, signedIn);
    // The cookie is Lax, because the browser returns by a navigation from the service's site.
    if (url)
      setCookie(reply, COOKIE, browser, { seconds, sameSite: 'Lax', isSecure: !!publicUrl?.startsWith('https:') });
    return url;
  }
}

function pageOf(outcome: Exclude<Outcome, { status: 'pending' }>, description?: string): string {
  if (outcome.status === 'connected')
    return `The workspace services are connected for ${outcome.person}. You can close this page.`;
  if (outcome.status === 'unknown') return `${USED}\n${TRY_AGAIN}`;
  const quoted = description && `The service said: ${JSON.stringify(description.slice(0, QUOTED_CHARACTERS))}`;
  return [outcome.reason, quoted, TRY_AGAIN].filter(Boolean).join('\n');
}
