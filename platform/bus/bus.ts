import type { ClientProxy, CustomTransportStrategy } from '@nestjs/microservices';
import type { ProjectEvent } from '#contracts';

export type EventHandler = (event: ProjectEvent) => Promise<void>;

/** Services reach each other through a bus, which runs in one process or over NATS. */
export abstract class Bus {
  abstract readonly server: CustomTransportStrategy;
  abstract readonly client: Pick<ClientProxy, 'send'>;
  /** A larger message is stored in Postgres, and only its id is sent. */
  abstract readonly maxMessageBytes: number;
  /**
   * A handler that sends neither a reply nor a heartbeat for this long counts as dead. The in-process bus has no such
   * limit.
   */
  readonly silenceMs?: number;

  /** Resolves once the event cannot be lost. */
  abstract publish(event: ProjectEvent): Promise<void>;
  /** Hands each event to one replica of the named consumer, until the handler succeeds. Services use `Consumers`. */
  abstract deliverTo(consumer: string, handler: EventHandler): Promise<void>;
  /** Calls the listener for each new event. Events that this process misses are not delivered again. */
  abstract watch(listener: (event: ProjectEvent) => void): void;
  abstract isConnected(): boolean;
  abstract close(): Promise<void>;
}
