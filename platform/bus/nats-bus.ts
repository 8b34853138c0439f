import { setTimeout as sleep } from 'node:timers/promises';
import {
  AckPolicy,
  jetstream,
  jetstreamManager,
  type JetStreamClient,
  type JetStreamManager,
  type JsMsg,
} from '@nats-io/jetstream';
import { connect, nanos, type NatsConnection, type NodeConnectionOptions } from '@nats-io/transport-node';
import { Logger } from '@nestjs/common';
import { ClientNats } from '@nestjs/microservices';
import { messageOf, ProblemError, type ProjectEvent } from '#contracts';
import { Bus, type EventHandler } from './bus.ts';
import { DrainingServer } from './draining-server.ts';

const STREAM = 'TEAM_MEMORY_EVENTS';
const SUBJECTS = 'events.>';
const RETENTION_MS = 7 * 86_400_000;
const RETRY_MS = 2000;
/** This leaves room for the packet that Nest wraps around ours. */
const PACKET_OVERHEAD_BYTES = 16_384;

export class NatsBus extends Bus {
  readonly server: DrainingServer;
  readonly client: ClientNats;
  readonly maxMessageBytes: number;
  private readonly logger = new Logger('NATS');
  private readonly stream: JetStreamClient;
  private readonly consumers: string[] = [];
  private connected = true;

  private constructor(
    options: NodeConnectionOptions,
    private readonly connection: NatsConnection,
    private readonly manager: JetStreamManager,
    override readonly silenceMs: number,
  ) {
    super();
    this.server = new DrainingServer({ ...options, queue: 'team-memory', gracefulShutdown: true });
    this.client = new ClientNats(options);
    this.maxMessageBytes = (connection.info?.max_payload ?? 2 ** 20) - PACKET_OVERHEAD_BYTES;
    this.stream = jetstream(connection);
    void this.followStatus();
  }

  static async connect(urls: string[], silenceMs: number): Promise<NatsBus> {
    const options = connectionOptions(urls);
    let connection: NatsConnection | undefined;
    try {
      connection = await connect(options);
      const manager = await jetstreamManager(connection);
      await declare(manager, []);
      return new NatsBus(options, connection, manager, silenceMs);
    } catch (error) {
      await connection?.close();
      throw new ProblemError(
        'unavailable',
        `Cannot use NATS: ${messageOf(error)}. Check NATS_URL, and that the server runs with JetStream (-js).`,
      );
    }
  }

  async publish(event: ProjectEvent): Promise<void> {
    await this.stream.publish(`events.${event.projectId}.${event.type}`, JSON.stringify(event), { msgID: event.id });
  }

  async deliverTo(name: string, handler: EventHandler): Promise<void> {
    this.consumers.push(name);
    await declare(this.manager, [name]);
    const messages = await (await this.stream.consumers.get(STREAM, name)).consume();
    const drain = async (): Promise<void> => {
      for await (const message of messages) await this.deliver(message, handler);
    };
    drain().catch((error: unknown) => this.logger.error(error));
  }

  watch(listener: (event: ProjectEvent) => void): void {
    this.connection.subscribe(SUBJECTS, {
      callback: (error, message) => (error ? this.logger.error(error) : listener(message.json<ProjectEvent>())),
    });
  }

  isConnected(): boolean {
    return this.connected && !this.connection.isClosed();
  }

  async close(): Promise<void> {
    await Promise.all([this.client.close(), this.connection.close()]);
  }

  private async deliver(message: JsMsg, handler: EventHandler): Promise<void> {
    try {
      await handler(message.json<ProjectEvent>());
      message.ack();
    } catch (error) {
      this.logger.warn(`An event will be delivered again: ${messageOf(error)}`);
      message.nak(RETRY_MS);
    }
  }

  private async followStatus(): Promise<void> {
    for await (const { type } of this.connection.status()) {
      if (type === 'disconnect' || type === 'reconnect') this.connected = type === 'reconnect';
      if (type === 'reconnect') void this.declareAgain();
    }
  }

  /** The stream and its consumers are declared again, since NATS may have come back without its data. */
  private async declareAgain(): Promise<void> {
    while (this.isConnected()) {
      try {
        return await declare(this.manager, this.consumers);
      } catch (error) {
        this.logger.warn(`JetStream is not ready: ${messageOf(error)}`);
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
  }
}

/** An existing stream is not changed, since its operator may have configured it. */
async function declare(manager: JetStreamManager, consumers: string[]): Promise<void> {
  if (!(await manager.streams.names(SUBJECTS).next()).includes(STREAM))
    await manager.streams.add({ name: STREAM, subjects: [SUBJECTS], max_age: nanos(RETENTION_MS) });
  for (const name of consumers)
    await manager.consumers.add(STREAM, { durable_name: name, ack_policy: AckPolicy.Explicit });
}

/** The client takes credentials as options, not from the URL. */
function connectionOptions(urls: string[]): NodeConnectionOptions {
  const servers = urls.map((url) => new URL(url));
  const user = decodeURIComponent(servers[0]?.username ?? '');
  const pass = decodeURIComponent(servers[0]?.password ?? '');
  return {
    servers: servers.map((server) => server.host),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 500,
    // A server that vanished without closing the connection is noticed after two missed pings.
    pingInterval: 10_000,
    ...(user && (pass ? { user, pass } : { token: user })),
    ...(servers[0]?.protocol === 'tls:' && { tls: {} }),
  };
}
