import { join } from 'node:path';
import type { EmbeddingModel, Purpose } from './embedder.ts';
import { ModelChild, UnreadableFileError } from './model-child.ts';
import type { ModelFiles } from './model-files.ts';

/** A batch with fewer passages is embedded in less time than a worker takes to start. */
const BACKLOG_PASSAGES = 24;
const WORKER_IDLE_MS = 2000;

/**
 * Runs an ONNX model. One process stays open for queries and single writes, and workers are started for a backlog and
 * end with it.
 */
export class LocalModel implements EmbeddingModel {
  readonly name: string;
  readonly identity: string;
  readonly latinOnly: boolean;
  readonly concurrency: number;
  private resident?: ModelChild;
  private workers: ModelChild[] = [];
  private idleTimer?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly files: ModelFiles,
    private readonly pooling: string,
    private readonly maxWorkers: number,
  ) {
    this.name = files.name;
    this.identity = `${files.identity} with ${pooling} pooling`;
    this.latinOnly = files.isDefault;
    // One extra batch keeps every worker busy while another batch is being stored.
    this.concurrency = maxWorkers + 1;
  }

  async open(onDownload: (share: number) => void): Promise<void> {
    this.closed = false;
    await this.files.fetch(onDownload);
    if (!this.closed) this.resident = this.startChild();
  }

  async embed(texts: string[], purpose: Purpose): Promise<Float32Array[]> {
    try {
      return await this.embedInChild(texts, purpose);
    } catch (error) {
      if (!(error instanceof UnreadableFileError)) throw error;
      const nextStep = await this.files.repair(error.file);
      const path = join(this.files.folder, error.file);
      throw new Error(`${path} cannot be loaded (${error.message}); ${nextStep}`, { cause: error });
    }
  }

  close(): void {
    this.closed = true;
    this.resident?.end();
    this.resident = undefined;
    this.stopWorkers();
  }

  private async embedInChild(texts: string[], purpose: Purpose): Promise<Float32Array[]> {
    if (!this.resident) throw new Error('its process ended, and will be started again');
    const isBacklog = purpose === 'document' && texts.length >= BACKLOG_PASSAGES;
    if (!isBacklog || this.maxWorkers === 0) return this.resident.embed(texts, purpose === 'query');
    clearTimeout(this.idleTimer);
    try {
      return await this.leastBusyWorker().embed(texts, false);
    } finally {
      clearTimeout(this.idleTimer);
      if (this.workers.every(({ requests }) => requests === 0))
        this.idleTimer = setTimeout(() => this.stopWorkers(), WORKER_IDLE_MS).unref();
    }
  }

  private leastBusyWorker(): ModelChild {
    this.workers = this.workers.filter(({ hasEnded }) => !hasEnded);
    const [leastBusy] = this.workers.toSorted((a, b) => a.requests - b.requests);
    if (leastBusy && (leastBusy.requests === 0 || this.workers.length >= this.maxWorkers)) return leastBusy;
    const worker = this.startChild();
    this.workers.push(worker);
    worker.lowerPriority();
    return worker;
  }

  private stopWorkers(): void {
    for (const worker of this.workers.splice(0)) worker.end();
  }

  private startChild(): ModelChild {
    return new ModelChild([this.files.folder, this.files.weights, this.pooling]);
  }
}
