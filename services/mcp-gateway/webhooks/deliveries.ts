import { Injectable, Logger, type OnModuleInit } from '@nestjs/common';
import { verify } from '@octokit/webhooks-methods';
import { z } from 'zod';
import { messageOf, operations, parseInput, ProblemError, type Output } from '#contracts';
import { callerWithoutRole } from '#contracts/access';
import { hasCode } from '#contracts/errors';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Rpc } from '#platform/bus/rpc';
import { Config } from '#platform/config';
import { NOW } from '#platform/database/columns';
import { Database } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { newId } from '#platform/ids';
import { Retries } from '#platform/queues/retries';
import { Cipher } from '#platform/cipher';
import { HeldDelivery, WebhookSecret } from './entities.ts';

const QUEUE = { name: 'webhook_delivery', entity: HeldDelivery };
const POLL_MS = 5000;
/** If the replica that took a delivery dies, another takes over after this long. */
const LEASE_SECONDS = 60;
/** GitHub itself offers to redeliver for this long. */
const MAX_HOLD_DAYS = 3;
const GITHUB = { caller: callerWithoutRole('github', 'webhook') };

const isTemporary = (error: unknown): boolean => hasCode(error, 'unavailable') || hasCode(error, 'rate_limited');
/** No retry fixes a wrong signature, a removed webhook or a malformed body. */
const isPermanent = (error: unknown): boolean =>
  ['unauthenticated', 'not_found', 'invalid_input', 'too_large'].some((code) => hasCode(error, code));

/** This is a delivery as it arrived. */
const Delivery = z.object({
  webhookId: z.string(),
  event: z.string().optional(),
  id: z.string().optional(),
  signature: z.string().optional(),
  body: z.string().optional(),
});
export type Delivery = z.infer<typeof Delivery>;

type LeasedDelivery = Omit<HeldDelivery, 'dueAt'> & { isOverdue: boolean };

/** GitHub never repeats a delivery by itself, so one that the loops service cannot take now is held until it can. */
@Injectable()
export class Deliveries extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Deliveries', POLL_MS, () => this.relayOldest());

  constructor(
    private readonly rpc: Rpc,
    private readonly config: Config,
    private readonly database: Database,
    private readonly cipher: Cipher,
    private readonly retries: Retries,
  ) {
    super();
    retries.track(QUEUE);
  }

  onModuleInit(): Promise<void> {
    return this.retries.unpark(QUEUE);
  }

  async secretOf(webhookId: string): Promise<string> {
    try {
      return await this.currentSecretOf(webhookId);
    } catch (error) {
      const known = isTemporary(error) && (await this.database.repository(WebhookSecret).findOneBy({ webhookId }));
      if (!known) throw error;
      return this.cipher.open(known.sealed);
    }
  }

  async receive(delivery: Delivery, secret: string): Promise<Output<'receiveWebhook'> & { held?: true }> {
    try {
      return await this.forward(delivery, secret);
    } catch (error) {
      if (!isTemporary(error)) throw error;
      const sealed = this.cipher.seal(JSON.stringify(delivery));
      await this.database.repository(HeldDelivery).insert({ id: newId('d'), sealed, receivedAt: NOW, dueAt: NOW });
      return { triggers: [], duplicate: false, held: true };
    }
  }

  private async currentSecretOf(webhookId: string): Promise<string> {
    const secrets = this.database.repository(WebhookSecret);
    const { secret } = /^\w{1,40}$/.test(webhookId)
      ? await this.rpc.call('webhookSecret', { id: webhookId }, GITHUB)
      : { secret: null };
    if (!secret) {
      await secrets.delete({ webhookId });
      throw new ProblemError('not_found', 'No repository has this webhook. "memory repos" gives its path.');
    }
    if (this.config.settings.MEMORY_SECRET_KEY)
      await secrets.upsert({ webhookId, sealed: this.cipher.seal(secret) }, ['webhookId']);
    return secret;
  }

  private async forward(
    { webhookId, event, id, signature, body }: Delivery,
    secret: string,
  ): Promise<Output<'receiveWebhook'>> {
    if (!body || !signature || !(await verify(secret, body, signature)))
      throw new ProblemError(
        'unauthenticated',
        'The signature is missing or wrong. Give GitHub the secret that "memory repos connect" showed.',
      );
    let payload: unknown;
    try {
      payload = JSON.parse(body.startsWith('payload=') ? new URLSearchParams(body).get('payload')! : body);
    } catch {
      throw new ProblemError(
        'invalid_input',
        "The body is not valid JSON. Set the webhook's content type to application/json.",
      );
    }
    const input = parseInput(operations.receiveWebhook.input, { id: webhookId, event, delivery: id, payload });
    return this.rpc.call('receiveWebhook', input, GITHUB);
  }

  /** A delivery may be relayed twice, which is harmless because the loops service knows it by its id. */
  private async relayOldest(): Promise<boolean> {
    const held = await this.leaseOldest();
    if (!held) return false;
    const { id, attempts, receivedAt } = held;
    try {
      const delivery = parseStored(Delivery, JSON.parse(this.cipher.open(held.sealed)), 'HeldDelivery.sealed');
      // The secret is fetched again, because it may have been replaced since the delivery arrived.
      await this.forward(delivery, await this.currentSecretOf(delivery.webhookId));
    } catch (error) {
      if (!isPermanent(error) && !held.isOverdue) {
        const work = `Relaying the webhook delivery of ${receivedAt.toISOString()}`;
        await this.retries.recordFailure(QUEUE, { where: { id }, attempts: attempts + 1, work, error });
        return true;
      }
      Logger.warn(`A webhook delivery of ${receivedAt.toISOString()} was dropped: ${messageOf(error)}`, 'Deliveries');
    }
    await this.database.repository(HeldDelivery).delete({ id });
    return true;
  }

  /** A delivery that has been held for too long gets its last attempt at once, even if it is parked. */
  private async leaseOldest(): Promise<LeasedDelivery | undefined> {
    const [held] = await this.database.prepared.query<LeasedDelivery>(
      `UPDATE gateway.held_deliveries SET due_at = now() + make_interval(secs => $1) WHERE id = (
         SELECT id FROM gateway.held_deliveries WHERE due_at <= now() OR received_at <= now() - make_interval(days => $2)
         ORDER BY received_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING id, sealed, attempts, received_at AS "receivedAt", received_at <= now() - make_interval(days => $2) AS "isOverdue"`,
      [LEASE_SECONDS, MAX_HOLD_DAYS],
    );
    return held;
  }
}
