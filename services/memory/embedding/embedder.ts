import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import { Subject } from 'rxjs';
import { messageOf, type ModelStatus } from '#contracts';
import type { Failures } from '#platform/failures';

export type Purpose = 'query' | 'document';

/** The model works, but not on this text. */
export class RefusedTextError extends Error {}

/** The model cannot be used now, which says nothing about the text. */
export class ModelAwayError extends Error {}

/** The model works, but its rate limit has been reached. */
export class ModelBusyError extends ModelAwayError {}

/** An embedding model turns texts into vectors. */
export interface EmbeddingModel {
  name: string;
  /** This differs whenever two models' vectors cannot be compared. */
  identity: string;
  /** If true, the model returns nearly the same vector for any two texts in a non-Latin script. */
  latinOnly: boolean;
  /** If true, the model was chosen earlier and the current settings cannot run it. */
  isGone?: boolean;
  /** This many batches may be sent to the model at once. */
  concurrency: number;
  /** This is called again after each failure. */
  open(onDownload: (share: number) => void): Promise<void>;
  embed(texts: string[], purpose: Purpose): Promise<Float32Array[]>;
  close(): void;
}

const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;
/** A model on disk loads within this time, so a search waits for it rather than falling back to keywords. */
const LOAD_WAIT_MS = 3000;
const CLOSE_DELAY_MS = 10_000;
const RECENT_QUERY_MS = 300;

/** Keeps a model running: it opens the model in the background, reports its status, and reopens it after a failure. */
export class Embedder {
  readonly becameReady = new Subject<void>();
  readonly concurrency: number;
  /** This is set once the model has been ready. */
  dimensions?: number;
  private state: Omit<ModelStatus, 'name'> = { state: 'off', reason: 'MEMORY_EMBEDDING_MODEL is "off"' };
  private opening: Promise<void> = Promise.resolve();
  private retry?: NodeJS.Timeout;
  private retryMs = FIRST_RETRY_MS;
  private closed = false;
  private lastQueryAt = -Infinity;

  constructor(
    private readonly model: EmbeddingModel | null,
    private readonly failures: Failures,
  ) {
    this.concurrency = model?.concurrency ?? 1;
    if (!model) return;
    this.state = { state: 'loading' };
    this.opening = this.open(model);
  }

  get isGone(): boolean {
    return !!this.model?.isGone;
  }

  /** This is true just after a query was embedded, when more are probably coming. */
  get isBeingSearched(): boolean {
    return performance.now() - this.lastQueryAt < RECENT_QUERY_MS;
  }

  status(): ModelStatus {
    return { name: this.model?.name ?? 'off', ...this.state };
  }

  /** Returns why the model cannot embed at present, or undefined if it can. */
  unavailableReason(): string | undefined {
    const { state, progress = 0, reason } = this.state;
    if (state === 'downloading') return `the embedding model is downloading (${Math.round(progress * 100)}%)`;
    return state === 'loading' ? 'the embedding model is loading' : reason;
  }

  async whenLoaded(): Promise<void> {
    if (this.state.state === 'loading')
      await Promise.race([this.opening, sleep(LOAD_WAIT_MS, undefined, { ref: false })]);
  }

  understands(text: string): boolean {
    const letters = text.match(/\p{L}/gu)?.length ?? 0;
    return !this.model?.latinOnly || (text.match(/\p{sc=Latin}/gu)?.length ?? 0) >= letters / 2;
  }

  /** Returns unit vectors, so that their dot product is their cosine. */
  async embed(texts: string[], purpose: Purpose, prefix: string): Promise<Float32Array[]> {
    if (!this.model) throw new Error(this.unavailableReason());
    if (purpose === 'query') this.lastQueryAt = performance.now();
    try {
      const vectors = await this.model.embed(
        texts.map((text) => prefix + text),
        purpose,
      );
      return vectors.map(toUnitLength);
    } catch (error) {
      const isWorking = error instanceof RefusedTextError || error instanceof ModelBusyError;
      if (!isWorking && this.state.state === 'ready') this.fail(this.model, error);
      throw error;
    }
  }

  /** Closes the model after a delay, which lets the calls that are under way finish. */
  closeWhenIdle(): void {
    setTimeout(() => this.close(), CLOSE_DELAY_MS).unref();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.retry);
    this.model?.close();
  }

  private async open(model: EmbeddingModel): Promise<void> {
    try {
      await model.open(
        (progress) => (this.state = progress < 1 ? { state: 'downloading', progress } : { state: 'loading' }),
      );
      this.dimensions = (await model.embed(['Does it work?'], 'query'))[0]?.length;
      this.state = { state: 'ready' };
      this.retryMs = FIRST_RETRY_MS;
      Logger.log(`${model.name} is ready`, 'Embedder');
      this.becameReady.next();
    } catch (error) {
      this.fail(model, error);
    }
  }

  private fail(model: EmbeddingModel, error: unknown): void {
    model.close();
    if (this.closed) return;
    const reason = `the embedding model is unavailable: ${messageOf(error)}`;
    if (this.retryMs === FIRST_RETRY_MS) this.failures.report({ kind: 'embedding.unavailable', message: reason });
    this.state = { state: 'unavailable', reason };
    this.retry = setTimeout(() => void (this.opening = this.open(model)), this.retryMs);
    this.retryMs = Math.min(this.retryMs * 2, MAX_RETRY_MS);
  }
}

export function toUnitLength(vector: Float32Array): Float32Array {
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  if (!Number.isFinite(length) || vector.length === 0)
    throw new RefusedTextError('the embedding model returned an empty or invalid vector');
  return vector.map((value) => value / (length || 1));
}
