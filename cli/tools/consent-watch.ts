import type { Enrollment } from '#contracts';
import { describeEnrollment, POLL_MS } from './enrollment.ts';

export interface WatchHost {
  status(): Promise<Enrollment>;
  say(text: string): void;
  /** Runs the work once no command is running. */
  inTurn(work: () => Promise<void>): Promise<void>;
  /** Runs a line as if it had been typed. */
  send(line: string): Promise<void>;
}

/** Follows pending consent in the background, and keeps the questions that were refused for want of it. */
export class ConsentWatch {
  private readonly kept = new Set<string>();
  private isPending = false;
  /** Changes with what the user does, so that a reply that was already on its way is passed over. */
  private generation = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly host: WatchHost) {}

  /** It is sent on success, even if consent is given from another terminal. */
  keep(line: string): void {
    this.kept.add(line);
    this.schedule();
  }

  /** For a line that the user sends again themselves. */
  forget(line: string): void {
    this.kept.delete(line);
  }

  /** Gives how many questions will now never be sent. */
  stop(): number {
    const { size } = this.kept;
    this.kept.clear();
    this.isPending = false;
    this.schedule();
    return size;
  }

  /** Takes the server's latest word. Call it within a turn. */
  async update({ status }: Enrollment): Promise<void> {
    this.isPending = status === 'pending';
    // Taken out before any is sent, so that none can go twice.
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
