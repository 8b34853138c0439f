import {
  ClientProxy,
  Server,
  type CustomTransportStrategy,
  type ReadPacket,
  type WritePacket,
} from '@nestjs/microservices';
import type { ProjectEvent } from '#contracts';
import { Bus, type EventHandler } from './bus.ts';

class InProcessServer extends Server implements CustomTransportStrategy {
  listen(ready: () => void): void {
    ready();
  }

  async receive({ pattern, data }: ReadPacket, respond: (packet: WritePacket) => void): Promise<void> {
    const handler = this.getHandlerByPattern(String(pattern));
    if (!handler) throw new Error(`Nothing handles ${String(pattern)}.`);
    this.send(this.transformToObservable(await handler(data)), respond);
  }

  // These methods do nothing, since there is no connection to close, observe or hand out.
  close(): void {}
  on(): void {}
  unwrap<Native>(): Native {
    return undefined as Native;
  }
}

class InProcessClient extends ClientProxy {
  constructor(private readonly server: InProcessServer) {
    super();
  }

  protected publish(packet: ReadPacket, respond: (packet: WritePacket) => void): () => void {
    this.server.receive(packet, respond).catch((err: unknown) => respond({ err }));
    return () => undefined;
  }

  protected dispatchEvent(): Promise<never> {
    return Promise.reject(new Error('Events go through the outbox.'));
  }

  connect(): Promise<void> {
    return Promise.resolve();
  }

  close(): void {}
  unwrap<Native>(): Native {
    return undefined as Native;
  }
}

export class InProcessBus extends Bus {
  readonly server = new InProcessServer();
  readonly client = new InProcessClient(this.server);
  readonly maxMessageBytes = Infinity;
  private readonly consumers: EventHandler[] = [];
  private readonly listeners: ((event: ProjectEvent) => void)[] = [];

  /** If a handler throws, the event stays in the outbox and comes again. */
  async publish(event: ProjectEvent): Promise<void> {
    for (const consumer of this.consumers) await consumer(event);
    for (const listener of this.listeners) listener(event);
  }

  deliverTo(_consumer: string, handler: EventHandler): Promise<void> {
    this.consumers.push(handler);
    return Promise.resolve();
  }

  watch(listener: (event: ProjectEvent) => void): void {
    this.listeners.push(listener);
  }

  isConnected(): boolean {
    return true;
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
