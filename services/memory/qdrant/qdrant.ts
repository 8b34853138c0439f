import { Injectable } from '@nestjs/common';
import type { QdrantClient } from '@qdrant/js-client-rest';
import { httpStatusOf, messageOf, ProblemError } from '#contracts';
import { Config } from '#platform/config';
import { Readiness } from '#platform/health';
import type { Scope } from '../index/scope.ts';
import type { PassageHit } from '../index/search-index.ts';
import { filterOf, passageAt, PAYLOAD_INDEXES, pointIdOf, pointOf, type Passage } from './points.ts';

const WRITE_MS = 120_000;
const NOT_FOUND = 404;
const CONFLICT = 409;

/** Wraps Qdrant, a team's optional vector index. All that it holds comes from Postgres, and none of it is text. */
@Injectable()
export class Qdrant {
  readonly isUsed: boolean;
  /** This says why the latest write to Qdrant failed. */
  unavailableReason?: string;
  private clients?: Promise<Record<'read' | 'write', QdrantClient>>;

  constructor(
    private readonly config: Config,
    readiness: Readiness,
  ) {
    this.isUsed = !!config.qdrant;
    if (this.isUsed) readiness.observe('qdrant', () => this.call('read', (client) => client.getCollections()));
  }

  async nearest(collection: string, vector: Float32Array, scope: Scope, limit: number): Promise<PassageHit[]> {
    const query = { query: [...vector], filter: filterOf(scope), limit, params: { quantization: { rescore: true } } };
    const { points } = await this.call('read', (client) => client.query(collection, query));
    return points.map(({ id, score }) => ({ ...passageAt(Number(id)), cosine: score }));
  }

  async has(collection: string): Promise<boolean> {
    return (await this.call('write', (client) => client.collectionExists(collection))).exists;
  }

  async count(collection: string): Promise<number> {
    return (await this.call('read', (client) => client.count(collection, { exact: true }))).count;
  }

  /** Creates a collection and its indexes, unless they exist. */
  create(collection: string, size: number): Promise<void> {
    return this.call('write', async (client) => {
      await client
        .createCollection(collection, {
          vectors: { size, distance: 'Dot', on_disk: true },
          quantization_config: { scalar: { type: 'int8', quantile: 0.99, always_ram: true } },
          // Every search names its projects, so each project has a graph and the whole has none.
          hnsw_config: { m: 0, payload_m: 16 },
        })
        .catch((error: unknown) => {
          if (httpStatusOf(error) !== CONFLICT) throw error;
        });
      const { payload_schema: indexed } = await client.getCollection(collection);
      for (const [name, schema] of Object.entries(PAYLOAD_INDEXES))
        if (!indexed[name])
          await client.createPayloadIndex(collection, { field_name: name, field_schema: schema, wait: true });
    });
  }

  write(collection: string, passages: Passage[], erased: Pick<Passage, 'doc' | 'chunk'>[]): Promise<void> {
    return this.call('write', async (client) => {
      if (passages.length > 0) await client.upsert(collection, { points: passages.map(pointOf), wait: true });
      if (erased.length > 0) await client.delete(collection, { points: erased.map(pointIdOf), wait: true });
    });
  }

  async eraseBuildsBefore(collection: string, build: number): Promise<void> {
    await this.call('write', (client) =>
      client.delete(collection, { filter: { must: [{ key: 'build', range: { lt: build } }] }, wait: true }),
    );
  }

  async drop(collection: string): Promise<void> {
    await this.call('write', (client) => client.deleteCollection(collection));
  }

  private async call<Result>(
    purpose: 'read' | 'write',
    request: (client: QdrantClient) => Promise<Result>,
  ): Promise<Result> {
    try {
      const result = await request((await (this.clients ??= this.connect()))[purpose]);
      if (purpose === 'write') this.unavailableReason = undefined;
      return result;
    } catch (error) {
      const cause = `Qdrant ${describeFailure(error)}`;
      if (purpose === 'write' && httpStatusOf(error) !== NOT_FOUND) this.unavailableReason = cause;
      throw new ProblemError('unavailable', cause);
    }
  }

  private async connect(): Promise<Record<'read' | 'write', QdrantClient>> {
    const { QdrantClient } = await import('@qdrant/js-client-rest');
    const { url, apiKey, searchSeconds } = this.config.qdrant!;
    const { origin, protocol, pathname } = new URL(url);
    const options = {
      // By default the client adds port 6333, drops the path, and writes warnings to the log that are not JSON.
      url: origin,
      port: protocol === 'https:' ? 443 : 80,
      prefix: pathname.replace(/\/$/, ''),
      headers: { 'api-key': apiKey },
      checkCompatibility: false,
    };
    return {
      read: new QdrantClient({ ...options, timeout: 1000 * searchSeconds }),
      write: new QdrantClient({ ...options, timeout: WRITE_MS }),
    };
  }
}

function describeFailure(error: unknown): string {
  const status = httpStatusOf(error);
  if (status === 401 || status === 403) return 'refuses QDRANT_API_KEY';
  if (status === NOT_FOUND) return 'lacks the collection, which is being made again';
  return status ? `failed with HTTP ${status}` : `does not answer at QDRANT_URL (${messageOf(error)})`;
}
