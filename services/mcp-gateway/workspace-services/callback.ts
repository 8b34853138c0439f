import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { Bundle } from './bundle.ts';
import { CALLBACK_PATH, Consent, type Outcome } from './consent.ts';

export const CALLBACK_ROUTE = `${CALLBACK_PATH}/:service`;

const QUOTED_CHARACTERS = 300;
const TRY_AGAIN = 'To try again, run "memory tools connect".';

/** Where a service sends the browser back. It carries no token: the `state` stands for one. */
@Injectable()
export class Callback implements OnModuleInit {
  constructor(
    private readonly host: HttpAdapterHost,
    private readonly bundle: Bundle,
    private readonly consent: Consent,
  ) {}

  onModuleInit(): void {
    if (!this.bundle.feature.available) return;
    const fastify = this.host.httpAdapter.getInstance<FastifyInstance>();
    // No HEAD, by which a link's preview would use up the state.
    fastify.get<{ Params: { service: string }; Querystring: Record<string, unknown> }>(
      CALLBACK_ROUTE,
      { exposeHeadRoute: false },
      async ({ params, query }, reply) => {
        const given = Object.fromEntries(
          Object.entries(query).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
        );
        const outcome = await this.consent.answer(params.service, given);
        reply.header('referrer-policy', 'no-referrer');
        if (outcome.status === 'pending') return reply.redirect(outcome.consentUrl, 303);
        // Plain text, so that a stranger's words cannot be markup.
        reply.status(outcome.status === 'connected' ? 200 : 400).type('text/plain; charset=utf-8');
        return reply.send(`${pageOf(outcome, given.error_description)}\n`);
      },
    );
  }
}

function pageOf(outcome: Exclude<Outcome, { status: 'pending' }>, description?: string): string {
  if (outcome.status === 'connected')
    return `The workspace services are connected for ${outcome.person}. You can close this page.`;
  if (outcome.status === 'unknown') return `This request for consent was used, cancelled or has expired.\n${TRY_AGAIN}`;
  const quoted = description && `The service said: ${JSON.stringify(description.slice(0, QUOTED_CHARACTERS))}`;
  return [outcome.reason, quoted, TRY_AGAIN].filter(Boolean).join('\n');
}
