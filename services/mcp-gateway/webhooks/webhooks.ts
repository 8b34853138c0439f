import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { GITHUB_WEBHOOK_PATH } from '#contracts';
import { Deliveries, type Delivery } from './deliveries.ts';

export const WEBHOOK_ROUTE = `${GITHUB_WEBHOOK_PATH}/:id`;

/** GitHub sends nothing larger. */
const MAX_BYTES = 25 * 2 ** 20;

type WebhookRequest = FastifyRequest<{ Params: { id: string }; Body: string | undefined }>;

/** Receives GitHub's deliveries, which carry no token. The signature over the raw body authenticates them. */
@Injectable()
export class Webhooks implements OnModuleInit {
  constructor(
    private readonly host: HttpAdapterHost,
    private readonly deliveries: Deliveries,
  ) {}

  onModuleInit(): void {
    const secrets = new WeakMap<object, string>();
    this.host.httpAdapter.getInstance<FastifyInstance>().register((scope, _options, done) => {
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, parsed) => parsed(null, body));
      // The webhook is looked up before the body is read, so that a stranger cannot make the gateway buffer one.
      scope.addHook('onRequest', async (request: WebhookRequest) => {
        secrets.set(request, await this.deliveries.secretOf(request.params.id));
      });
      scope.post(WEBHOOK_ROUTE, { bodyLimit: MAX_BYTES }, async (request: WebhookRequest, reply) =>
        reply.status(202).send(await this.deliveries.receive(deliveryIn(request), secrets.get(request)!)),
      );
      done();
    });
  }
}

const deliveryIn = ({ params, headers, body }: WebhookRequest): Delivery => ({
  webhookId: params.id,
  event: headers['x-github-event']?.toString(),
  id: headers['x-github-delivery']?.toString(),
  signature: headers['x-hub-signature-256']?.toString(),
  body,
});
