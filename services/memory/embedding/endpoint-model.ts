import { setTimeout as sleep } from 'node:timers/promises';
import type { OpenAI } from 'openai';
import { httpStatusOf } from '#contracts';
import { describeEndpointFailure, openAiClient } from '#platform/openai-client';
import { ModelAwayError, ModelBusyError, RefusedTextError, type EmbeddingModel, type Purpose } from './embedder.ts';

/** A query's timeout is short, because falling back to keywords is better than a long wait. */
const TIMEOUT_MS: Record<Purpose, number> = { query: 3000, document: 60_000 };
/**
 * The first request may take this long, because Ollama loads a model then, and stops loading if the request is aborted.
 */
const LOADING_MS = 300_000;
const PAUSE_MS = { usual: 2000, longest: 300_000 };
const TEXTS_PER_REQUEST = 32;
const REFUSALS = [400, 413, 422];

/** Calls a model behind an OpenAI-compatible `/embeddings` route. */
export class EndpointModel implements EmbeddingModel {
  readonly identity: string;
  readonly latinOnly = false;
  readonly concurrency = 1;
  private client?: OpenAI;
  private requests = new AbortController();
  private pausedUntil = 0;

  constructor(
    readonly name: string,
    private readonly url: string,
    private readonly apiKey?: string,
  ) {
    this.identity = `${name} at ${new URL(url).hostname}`;
  }

  async open(): Promise<void> {
    this.requests = new AbortController();
    this.client = await openAiClient(this.url, this.apiKey, TIMEOUT_MS.document);
    await this.request(['Are you there?'], 'document', LOADING_MS);
  }

  async embed(texts: string[], purpose: Purpose): Promise<Float32Array[]> {
    const vectors = [];
    for (let start = 0; start < texts.length; start += TEXTS_PER_REQUEST) {
      vectors.push(...(await this.request(texts.slice(start, start + TEXTS_PER_REQUEST), purpose)));
    }
    return vectors;
  }

  close(): void {
    this.requests.abort();
  }

  private async request(input: string[], purpose: Purpose, timeout = TIMEOUT_MS[purpose]): Promise<Float32Array[]> {
    await this.waitOutPause(purpose);
    try {
      const reply = await this.client?.embeddings.create(
        { model: this.name, input, encoding_format: 'float' },
        // Each request gets a signal of its own, because the client never removes the listener that it adds.
        { timeout, signal: AbortSignal.any([this.requests.signal]) },
      );
      if (reply?.data?.length !== input.length) throw new Error('it did not return one vector for each text');
      return reply.data.toSorted((a, b) => a.index - b.index).map(({ embedding }) => Float32Array.from(embedding));
    } catch (error) {
      const message = `MEMORY_EMBEDDING_URL failed (${describeEndpointFailure(error, input, this.apiKey)})`;
      const status = httpStatusOf(error) ?? 0;
      if (REFUSALS.includes(status)) throw new RefusedTextError(message);
      if (status === 429) {
        this.pausedUntil = Date.now() + pauseAfter(error);
        throw new ModelBusyError(message);
      }
      // A 500 may be caused by one text, so it does not show that the endpoint is away.
      throw status === 500 ? new Error(message) : new ModelAwayError(message);
    }
  }

  /**
   * Waits out a rate limit. A search fails at once, and a batch waits only briefly, so that it does not outlast its
   * lease.
   */
  private async waitOutPause(purpose: Purpose): Promise<void> {
    const leftMs = this.pausedUntil - Date.now();
    if (leftMs <= 0) return;
    if (purpose === 'query' || leftMs > PAUSE_MS.usual)
      throw new ModelBusyError(
        `MEMORY_EMBEDDING_URL has asked for a pause, which ends in ${Math.ceil(leftMs / 1000)} s`,
      );
    await sleep(leftMs);
  }
}

/** `Retry-After` holds seconds or a date. */
function pauseAfter(error: unknown): number {
  const header = (error as { headers?: Headers }).headers?.get('retry-after') ?? '';
  const asked = Number(header) * 1000 || Date.parse(header) - Date.now();
  return asked > 0 ? Math.min(asked, PAUSE_MS.longest) : PAUSE_MS.usual;
}
