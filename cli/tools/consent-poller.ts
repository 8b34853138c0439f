import type { Enrollment } from '#contracts';
import { describeEnrollment, POLL_MS } from './enrollment.ts';

export interface PollerHost {
  status(): Promise<Enrollment>;
  say(text: string): void;
  /** Runs the work once no command is running. */
  inTurn(work: () => Promise<void>): Promise<void>;
  /** Runs a line as if it had been typed. */
  send(line: string): Promise<void>;
}

/** Polls for consent in the background, and keeps the questions that were refused without it. */
export class ConsentPoller {
  private readonly kept = new Set<string>();
  private isPending = false;
  /** Each user action increments this, so that a reply to an earlier poll is ignored. */
  private generation = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly host: PollerHost) {}

  /** The line is sent once consent is given, even from another terminal. */
  keep(line: string): void {
    this.kept.add(line);
    this.schedule();
  }

  /** Drops a kept line that the user has typed again, so that it is not sent twice. */
  forget(line: string): void {
    this.kept.delete(line);
  }

  /** Returns the number of kept questions that were dropped. */
  stop(): number {
    const { size } = this.kept;
    this.kept.clear();
    this.isPending = false;
    this.schedule();
    return size;
  }

  /** Applies the server's latest status. Call it only from within `inTurn`. */
  async update({ status }: Enrollment): Promise<void> {
    this.isPending = status === 'pending';
    // All lines are removed before any is sent, so that none can be sent twice.
    const due = status === 'connected' ? [...this.kept] : [];
    for (const line of due) this.kept.delete(line);
    this.schedule();
    for (const line of due) await this.host.send(line);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    const generation = ++this.generation;
    if (this.isPending || this.kept.size > 0) this.timer = setTimeout(() => void this.poll(generation), POLL_MS);
  }

  private async poll(generation: number): Promise<void> {
    const enrollment = await this.host.status().catch(() => undefined);
    if (generation !== this.generation) return;
    const hasEnded = this.isPending && enrollment?.status !== 'pending';
    if (!enrollment || !(hasEnded || enrollment.status === 'connected')) return this.schedule();
    await this.host.inTurn(async () => {
      if (generation !== this.generation) return;
      this.host.say(describeEnrollment(enrollment, '/tools-'));
      await this.update(enrollment);
    });
  }
}
