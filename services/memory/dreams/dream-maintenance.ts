import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { messageOf, type Actor, type ProjectIdentity } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { Writes } from '../memories/writes.ts';
import { Projects } from '../projects/projects.ts';
import { applySteps } from './decisions.ts';
import { eraseExpiredDreams } from './dream-table.ts';
import { exactDuplicates, repeatedHashes } from './exact-duplicates.ts';
import { chooseSteps, MAX_RETIRED } from './steps.ts';

const POLL_MS = 15_000;
const TEXTS_PER_RUN = 500;
const SCHEDULE: Actor = { kind: 'system', name: 'duplicate-schedule' };

/** Erases expired plans, and retires exact duplicates where the operator has scheduled that. */
@Injectable()
export class DreamMaintenance extends BackgroundService {
  protected readonly loop: BackgroundLoop;
  private readonly minutes: [projects: number, userModels: number];
  private isStopping = false;

  constructor(
    { settings }: Config,
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly writes: Writes,
    private readonly failures: Failures,
  ) {
    super();
    this.minutes = [settings.MEMORY_CONSOLIDATE_MINUTES, settings.MEMORY_USER_MODEL_CONSOLIDATE_MINUTES];
    const pollMs = Math.min(POLL_MS, ...this.minutes.filter(Boolean).map((minutes) => minutes * 60_000));
    this.loop = new BackgroundLoop('DreamMaintenance', pollMs, () => this.round());
  }

  override onModuleDestroy(): Promise<void> {
    this.isStopping = true;
    return super.onModuleDestroy();
  }

  private async round(): Promise<boolean> {
    await eraseExpiredDreams(this.database);
    const project = this.minutes.some(Boolean) && (await this.claimDueProject());
    if (!project) return false;
    await this.retireDuplicates(project).catch((error: unknown) => {
      const message = `Exact duplicates could not be retired (${messageOf(error)}). The next scheduled run will try again.`;
      this.failures.report({ kind: 'consolidation.failed', message, projectId: project.id });
    });
    return true;
  }

  /**
   * Claims the project that has waited longest. If two replicas pick the same one, only the first finds its last run's
   * time unchanged.
   */
  private async claimDueProject(): Promise<ProjectIdentity | undefined> {
    const [claimed] = await this.database.query<{ id: number }>(
      `WITH due AS (
         SELECT id, coalesce(consolidated_at, '-infinity') AS last
         FROM memory.projects LEFT JOIN memory.dream_progress ON project_id = id,
           LATERAL (SELECT CASE WHEN owner IS NULL THEN $1::float8 ELSE $2::float8 END AS minutes) AS schedule
         WHERE parent_id IS NULL AND minutes > 0 AND active_count > 1 AND coalesce(consolidated_at, '-infinity') <= now() - minutes * interval '1 minute'
         ORDER BY 2 LIMIT 1)
       INSERT INTO memory.dream_progress AS progress (project_id, consolidated_at) SELECT id, now() FROM due
       ON CONFLICT (project_id) DO UPDATE SET consolidated_at = now() WHERE progress.consolidated_at = (SELECT last FROM due)
       RETURNING project_id AS id`,
      this.minutes,
    );
    return claimed && this.projects.byId(claimed.id);
  }

  /** Works in small transactions, so that other writers never wait long. */
  private async retireDuplicates(project: ProjectIdentity): Promise<void> {
    const hashes = await repeatedHashes(this.database, project.id, TEXTS_PER_RUN);
    while (hashes.length > 0 && !this.isStopping) {
      const applied = await this.writes.runAs(SCHEDULE, project, async (writer) => {
        const { steps } = chooseSteps(await exactDuplicates(writer.sql, project.id, hashes.slice(0, MAX_RETIRED)));
        return applySteps(writer, steps, 'On schedule');
      });
      if (applied.length === 0) hashes.splice(0, MAX_RETIRED);
      await setImmediate();
    }
  }
}
