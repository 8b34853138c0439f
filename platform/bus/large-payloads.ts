import { Injectable } from '@nestjs/common';
import { ProblemError } from '#contracts';
import { BackgroundLoop, BackgroundService } from '../background-loop.ts';
import { Database } from '../database/database.ts';
import { newId } from '../ids.ts';
import { Bus } from './bus.ts';
import { LargePayload } from './large-payload.entity.ts';

export type Envelope<Content> = { content: Content } | { blobId: string };

const RETENTION_MINUTES = 5;

/** Wraps what goes over the bus. A body too large for it waits in Postgres, until read or for five minutes. */
@Injectable()
export class LargePayloads extends BackgroundService {
  protected readonly loop = new BackgroundLoop('Blobs', 60_000, async () => {
    await this.database.query('DELETE FROM platform.blobs WHERE created_at < now() - make_interval(mins => $1)', [
      RETENTION_MINUTES,
    ]);
  });

  constructor(
    private readonly database: Database,
    private readonly bus: Bus,
  ) {
    super();
  }

  async wrap<Content>(content: Content): Promise<Envelope<Content>> {
    if (this.bus.maxMessageBytes === Infinity) return { content };
    const body = JSON.stringify(content);
    if (Buffer.byteLength(body) <= this.bus.maxMessageBytes) return { content };
    const blobId = newId('b');
    await this.database.repository(LargePayload).insert({ id: blobId, body });
    return { blobId };
  }

  async unwrap<Content>(envelope: Envelope<Content>): Promise<Content> {
    if ('content' in envelope) return envelope.content;
    const [blob] = await this.database.query<{ body: string }>(
      'DELETE FROM platform.blobs WHERE id = $1 RETURNING body',
      [envelope.blobId],
    );
    if (!blob) throw new ProblemError('unavailable', 'A large message expired on its way between services. Try again.');
    return JSON.parse(blob.body) as Content;
  }
}
