import type { Input, Output, PurgeCounts, PurgeStep, PurgeTarget } from '#contracts';
import { BackgroundLoop, BackgroundService } from '../background-loop.ts';
import type { Database } from '../database/database.ts';
import { Serial } from '../serial.ts';
import { PurgedText } from './purged-text.ts';
import { finishStep, purgesAwaiting } from './purges.ts';

const POLL_MS = 5000;

/** One pass over a service's tables. */
export interface Sweep extends Omit<PurgeTarget, 'digests'> {
  purged: PurgedText;
  /** If true, the sweep only counts. */
  isDryRun: boolean;
}

/** Erases one service's copies of purged text: at once when asked, and otherwise as soon as it finds the purge in Postgres. */
export abstract class PurgeSweeper extends BackgroundService {
  protected readonly loop = new BackgroundLoop('Purges', POLL_MS, () => this.catchUp());
  private readonly serial = new Serial();

  constructor(
    private readonly step: PurgeStep,
    protected readonly database: Database,
  ) {
    super();
  }

  /** A sweep must be safe to repeat, and to run in two replicas at once. */
  protected abstract sweep(sweep: Sweep): Promise<PurgeCounts>;

  async answer({ projectId, preview }: Input<'purgeInAgents'>): Promise<Output<'purgeInAgents'>> {
    if (preview) return { preview: await this.sweep(sweepOf(preview, true)) };
    await this.catchUp(projectId);
    return {};
  }

  /** A purge that fails does not block the others. */
  private catchUp(projectId?: number): Promise<void> {
    return this.serial.run(async () => {
      const failures: unknown[] = [];
      for (const purge of await purgesAwaiting(this.database, this.step, projectId)) {
        await this.sweep(sweepOf({ ...purge, createdAt: purge.createdAt.toISOString() }, false))
          .then((copies) => finishStep(this.database, purge.id, this.step, copies))
          .catch((error: unknown) => failures.push(error));
      }
      if (failures.length > 0) throw failures[0];
    });
  }
}

function sweepOf({ digests, ...target }: PurgeTarget, isDryRun: boolean): Sweep {
  return { ...target, isDryRun, purged: new PurgedText([{ id: 'this', digests }]) };
}
