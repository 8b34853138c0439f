import { setTimeout as sleep } from 'node:timers/promises';
import type { NatsConnection, Subscription } from '@nats-io/transport-node';
import { ServerNats } from '@nestjs/microservices';

/** The drain has a time limit, since it never ends while NATS is away. */
const DRAIN_MS = 2000;

/**
 * Drains its subscriptions on close. Nest's own shutdown unsubscribes, which drops the calls that NATS has already
 * sent.
 */
export class DrainingServer extends ServerNats {
  private readonly taken: Subscription[] = [];

  override bindEvents(connection: NatsConnection): void {
    const subscribe: NatsConnection['subscribe'] = (subject, options) => {
      this.taken.push(connection.subscribe(subject, options));
      return this.taken.at(-1)!;
    };
    super.bindEvents({ subscribe });
  }

  override async close(): Promise<void> {
    const drained = Promise.allSettled(this.taken.splice(0).map((subscription) => subscription.drain()));
    await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
    await super.close();
  }
}
