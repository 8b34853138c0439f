import { fork, type ChildProcess } from 'node:child_process';
import type { EmbeddingModel, Purpose } from './embedder.ts';
import type { ModelFiles } from './model-files.ts';
import type { ModelReply, ModelRequest } from './model-process.ts';

/** The build puts it beside the server's own files. */
const MODEL_PROCESS = new URL('./model-process.js', import.meta.url);

/** An ONNX model in a child process: running one blocks its thread, and a crash there must not take the store along. */
export class LocalModel implements EmbeddingModel {
  readonly name: string;
  readonly identity: string;
  readonly latinOnly: boolean;
  private child?: ChildProcess;
  private readonly waiting = new Map<number, (reply: ModelReply) => void>();
  private lastId = 0;
  private closed = false;

  constructor(
    private readonly files: ModelFiles,
    private readonly pooling: string,
  ) {
    this.name = files.name;
    this.identity = `${files.identity} with ${pooling} pooling`;
    this.latinOnly = files.isDefault;
  }

  async open(onDownload: (share: number) => void): Promise<void> {
    this.closed = false;
    await this.files.fetch(onDownload);
    if (this.closed) return;
    const child = fork(MODEL_PROCESS, [this.files.folder, this.files.weights, this.pooling], {
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      execArgv: [],
    });
    const ended = (): void => {
      if (this.child === child) this.close();
    };
    child
      .on('message', (reply: ModelReply) => this.waiting.get(reply.id)?.(reply))
      .on('exit', ended)
      .on('error', ended);
    this.child = child;
  }

  async embed(texts: string[], purpose: Purpose): Promise<Float32Array[]> {
    const request: ModelRequest = { id: ++this.lastId, texts, urgent: purpose === 'query' };
    const reply = await new Promise<ModelReply>((resolve) => {
      this.waiting.set(request.id, resolve);
      if (this.child) this.child.send(request);
      else this.close();
    });
    this.waiting.delete(request.id);
    if ('error' in reply) throw new Error(reply.error);
    return reply.vectors;
  }

  close(): void {
    this.closed = true;
    this.child?.kill('SIGKILL');
    this.child = undefined;
    for (const [id, resolve] of this.waiting) resolve({ id, error: 'its process ended' });
  }
}
