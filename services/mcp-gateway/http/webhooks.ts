import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { verify } from '@octokit/webhooks-methods';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { GITHUB_WEBHOOK_PATH, operations, parseInput, ProblemError } from '#contracts';
import { callerWithoutRole } from '#contracts/access';
import { Rpc } from '#platform/bus/rpc';

export const WEBHOOK_ROUTE = `${GITHUB_WEBHOOK_PATH}/:id`;

/** GitHub sends nothing larger. */
const MOST_BYTES = 25 * 2 ** 20;
const GITHUB = callerWithoutRole('github', 'webhook');

type Delivery = FastifyRequest<{ Params: { id: string }; Body: string | undefined }>;

/** GitHub's deliveries carry no token: the signature over the raw body stands for one. */
@Injectable()
export class Webhooks implements OnModuleInit {
  constructor(
    private readonly host: HttpAdapterHost,
    private readonly rpc: Rpc,
  ) {}

  onModuleInit(): void {
    const secrets = new WeakMap<object, string>();
    this.host.httpAdapter.getInstance<FastifyInstance>().register((scope, _options, done) => {
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, parsed) => parsed(null, body));
      // Before the body is read, so that a stranger cannot make the gateway hold one.
      scope.addHook('onRequest', async (request: Delivery) => void secrets.set(request, await this.secretFor(request)));
      scope.post(WEBHOOK_ROUTE, { bodyLimit: MOST_BYTES }, async (request: Delivery, reply) =>
        reply.status(202).send(await this.receive(request, secrets.get(request)!)),
      );
      done();
    });
  }

  private async secretFor({ params: { id } }: Delivery): Promise<string> {
    const { secret } = /^\w{1,40}$/.test(id)
      ? await this.rpc.call('webhookSecret', { id }, { caller: GITHUB })
      : { secret: null };
    if (!secret) throw new ProblemError('not_found', 'No repository has this webhook. "memory repos" gives its path.');
    return secret;
  }

  private async receive({ params, headers, body }: Delivery, secret: string): Promise<object> {
    const signature = headers['x-hub-signature-256'];
    if (!body || !signature || !(await verify(secret, body, String(signature))))
      throw new ProblemError(
        'unauthenticated',
        'The signature is missing or wrong. Give GitHub the secret that "memory repos connect" showed.',
      );
    let payload: unknown;
    try {
      payload = JSON.parse(body.startsWith('payload=') ? new URLSearchParams(body).get('payload')! : body);
    } catch {
      throw new ProblemError('invalid_input', 'The body is not valid JSON.');
    }
    const delivery = {
      id: params.id,
      event: headers['x-github-event'],
      delivery: headers['x-github-delivery'],
      payload,
    };
    return this.rpc.call('receiveWebhook', parseInput(operations.receiveWebhook.input, delivery), { caller: GITHUB });
  }
}
