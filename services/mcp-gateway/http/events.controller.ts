import type { ServerResponse } from 'node:http';
import { Controller, Get, Param, Req, Res, type OnModuleDestroy } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { UNKNOWN_PROJECT_ID, type ProjectEvent } from '#contracts';
import { Bus } from '#platform/bus/bus';
import { Authenticator } from '../access/authenticator.ts';
import { ProjectAccess } from '../access/project-access.ts';

const HEARTBEAT_MS = 15_000;
/** A client that reads more slowly than events arrive is disconnected, and reconnects. */
const MAX_BUFFERED_BYTES = 4 * 2 ** 20;

interface Stream {
  response: ServerResponse;
  projectId: number;
  /** Checks the token again, and finds a project that did not exist when the stream opened. */
  reauthorise(): Promise<void>;
  /** This keeps events in order while one waits for that check. */
  sending: Promise<void>;
}

@Controller()
export class EventsController implements OnModuleDestroy {
  private readonly streams = new Set<Stream>();

  constructor(
    bus: Bus,
    private readonly authenticator: Authenticator,
    private readonly access: ProjectAccess,
  ) {
    bus.watch((event) => {
      for (const stream of this.streams) this.offer(stream, event);
    });
  }

  onModuleDestroy(): void {
    for (const { response } of this.streams) response.end();
  }

  @Get('v1/projects/:project/events')
  async follow(
    @Param('project') reference: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { id } = await this.access.require(request.caller, reference, 'reader');
    const response = reply.hijack().raw;
    if (response.destroyed) return;
    const stream: Stream = {
      response,
      projectId: id,
      sending: Promise.resolve(),
      reauthorise: async () => {
        const caller = await this.authenticator.callerOf(request);
        if (stream.projectId === UNKNOWN_PROJECT_ID)
          stream.projectId = (await this.access.require(caller, reference, 'reader')).id;
      },
    };
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store',
      'x-accel-buffering': 'no',
      connection: 'close',
    });
    response.write(': open\n\n');
    const heartbeat = setInterval(() => this.send(stream, () => ': alive\n\n'), HEARTBEAT_MS);
    this.streams.add(stream);
    response.on('close', () => {
      clearInterval(heartbeat);
      this.streams.delete(stream);
    });
  }

  private offer(stream: Stream, event: ProjectEvent): void {
    if (stream.projectId !== event.projectId && stream.projectId !== UNKNOWN_PROJECT_ID) return;
    this.send(stream, () =>
      stream.projectId === event.projectId
        ? `id: ${event.id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`
        : '',
    );
    if (event.type === 'project.deleted' && stream.projectId === event.projectId)
      void stream.sending.then(() => stream.response.end());
  }

  private send(stream: Stream, message: () => string): void {
    const { response } = stream;
    stream.sending = stream.sending
      .then(async () => {
        if (!response.writable) return;
        await stream.reauthorise();
        if (response.writableLength > MAX_BUFFERED_BYTES) response.destroy();
        else if (!response.writableEnded) response.write(message());
      })
      .catch(() => void response.end());
  }
}
