import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { ProblemError } from '#contracts/errors';

export interface GitObject {
  id: string;
  type: string;
  size: number;
}

/**
 * Keeps one `git cat-file` process for many lookups, since starting a process for each file would dominate the time.
 */
export class CatFile {
  private child?: ChildProcessByStdio<Writable, Readable, null>;
  private output?: AsyncIterator<Buffer, undefined>;
  private unread: Buffer = Buffer.alloc(0);
  private latest: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly root: string,
    private readonly mode: '--batch' | '--batch-check',
    /** If false, git does not fetch an object that a partial clone lacks. */
    private readonly mayFetch = true,
  ) {}

  /** `name` must hold no line break. Returns null if the repository has no such object. */
  ask(name: string): Promise<(GitObject & { content: Buffer }) | null> {
    const answer = this.latest.then(async () => {
      this.start().stdin.write(`${name}\n`);
      while (!this.unread.includes('\n')) await this.fill(this.unread.length + 1);
      const header = this.take(this.unread.indexOf('\n') + 1).toString();
      const [, id, type = '', size] = /^([\da-f]{40,}) (\w+) (\d+)\n$/.exec(header) ?? [];
      if (!id) return null;
      const bytes = this.mode === '--batch' ? Number(size) + 1 : 0;
      await this.fill(bytes);
      return { id, type, size: Number(size), content: this.take(bytes).subarray(0, -1) };
    });
    this.latest = answer.catch(() => undefined);
    return answer;
  }

  close(): void {
    this.child?.stdin.end();
    this.child?.stdout.destroy();
  }

  private start(): NonNullable<CatFile['child']> {
    if (this.child) return this.child;
    const offline = this.mayFetch ? [] : ['-c', 'protocol.allow=never'];
    this.child = spawn('git', [...offline, 'cat-file', this.mode], {
      cwd: this.root,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    // Either error also ends the output, and `fill` reports that.
    this.child.on('error', () => undefined).stdin.on('error', () => undefined);
    this.output = this.child.stdout[Symbol.asyncIterator]();
    return this.child;
  }

  private async fill(bytes: number): Promise<void> {
    const chunks = [this.unread];
    for (let held = this.unread.length; held < bytes;) {
      const { value } = await this.output!.next();
      if (!value)
        throw new ProblemError('unavailable', `git could not read an object of ${this.root}. Run "git fsck".`);
      chunks.push(value);
      held += value.length;
    }
    if (chunks.length > 1) this.unread = Buffer.concat(chunks);
  }

  private take(bytes: number): Buffer {
    const taken = this.unread.subarray(0, bytes);
    this.unread = this.unread.subarray(bytes);
    return taken;
  }
}
