import { fork, type ChildProcess } from 'node:child_process';
import { getPriority, setPriority } from 'node:os';
import { RefusedTextError } from './embedder.ts';
import type { ModelReply, ModelRequest } from './model-process.ts';

/** A child that takes longer counts as hung. A backlog runs at the lowest priority, and may starve for minutes. */
const TIMEOUT_MS = { urgent: 30_000, other: 600_000 };

/** The model could not be loaded from this file in its folder. */
export class UnreadableFileError extends Error {
  constructor(
    readonly file: string,
    message: string,
  ) {
    super(message);
  }
}

/** Runs an ONNX model in a child process, since inference blocks its thread and a native crash must not end the server. */
export class ModelChild {
  /** The build puts this file beside the server's own. Tests that run from source name their own copy. */
  static program = new URL('./model-process.js', import.meta.url);

  hasEnded = false;
  private readonly child: ChildProcess;
  private readonly waiting = new Map<number, (reply: ModelReply) => void>();
  private lastId = 0;

  constructor(modelArguments: string[]) {
    // Every query is a message to this child, so it uses Node's IPC directly, without a library's queues.
    this.child = fork(ModelChild.program, modelArguments, {
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      execArgv: ['--max-semi-space-size=2'],
    })
      .on('message', (reply: ModelReply) => this.waiting.get(reply.id)?.(reply))
      .on('exit', () => this.end())
      .on('error', () => this.end());
  }

  get requests(): number {
    return this.waiting.size;
  }

  /** Lowers the process's priority, so that searches and the user's own work go first. */
  lowerPriority(): void {
    if (this.child.pid) setPriority(this.child.pid, Math.min(19, getPriority() + 10));
  }

  async embed(texts: string[], urgent: boolean): Promise<Float32Array[]> {
    const request: ModelRequest = { id: ++this.lastId, texts, urgent };
    const timeout = setTimeout(
      () => this.end('its process stopped answering, and will be started again'),
      TIMEOUT_MS[urgent ? 'urgent' : 'other'],
    );
    const reply = await new Promise<ModelReply>((resolve) => {
      this.waiting.set(request.id, resolve);
      if (this.hasEnded) this.end();
      else this.child.send(request);
    });
    clearTimeout(timeout);
    this.waiting.delete(request.id);
    if ('vectors' in reply) return reply.vectors;
    if (reply.unreadableFile) throw new UnreadableFileError(reply.unreadableFile, reply.error);
    throw reply.isRefusal ? new RefusedTextError(reply.error) : new Error(reply.error);
  }

  end(error = 'its process ended, and will be started again'): void {
    this.hasEnded = true;
    this.child.kill('SIGKILL');
    for (const [id, resolve] of this.waiting) resolve({ id, error });
  }
}
