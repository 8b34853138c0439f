import { setTimeout as sleep } from 'node:timers/promises';
import { notReady } from '../adapter.ts';

/** Calls `pending`, which describes the remaining work, until it returns undefined. */
export async function pollUntilReady(
  pending: () => Promise<string | undefined>,
  {
    timeoutSeconds,
    intervalMs,
    onStatus,
  }: { timeoutSeconds: number; intervalMs: number; onStatus: (text: string) => void },
): Promise<void> {
  const deadline = Date.now() + timeoutSeconds * 1000;
  for (let status = await pending(); status; status = await pending()) {
    if (Date.now() >= deadline) throw notReady(timeoutSeconds, status);
    onStatus(status);
    await sleep(Math.min(intervalMs, deadline - Date.now()));
  }
}

/** Tracks the jobs that a hosted service is still working on, for each entity. */
export class PendingJobs {
  private readonly byEntity = new Map<string, string[]>();

  add(entityId: string, jobIds: string[]): void {
    this.byEntity.set(entityId, [...(this.byEntity.get(entityId) ?? []), ...jobIds]);
  }

  /** Checking stops at the first unfinished job, which keeps the requests few. */
  async status(entityId: string, isDone: (jobId: string) => Promise<boolean>): Promise<string | undefined> {
    const jobs = this.byEntity.get(entityId) ?? [];
    while (jobs[0] !== undefined && (await isDone(jobs[0]))) jobs.shift();
    return jobs.length > 0 ? `${jobs.length} to process` : undefined;
  }
}
