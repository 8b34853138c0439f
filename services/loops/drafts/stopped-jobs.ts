import { Injectable } from '@nestjs/common';
import { unless } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database } from '#platform/database/database';
import { OpenRuns } from '../runs/open-runs.ts';
import { Runs } from '../runs/runs.ts';
import { Settings } from '../settings/settings.ts';
import { TaskOutbox } from '../tasks/task-outbox.ts';
import { runsWithOpenJobs } from './job-table.ts';

const CHECK_MS = 60_000;

/**
 * Ends open jobs when the kill switch or a pause applies. An agent may work for half an hour, which is too long to wait
 * for the next step.
 */
@Injectable()
export class StoppedJobs extends BackgroundService {
  protected readonly loop = new BackgroundLoop('StoppedJobs', CHECK_MS, () => this.endStopped());

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly openRuns: OpenRuns,
    private readonly runs: Runs,
    private readonly tasks: TaskOutbox,
  ) {
    super();
  }

  override onApplicationBootstrap(): void {
    this.settings.changed.subscribe(() => this.loop.wake());
    super.onApplicationBootstrap();
  }

  private async endStopped(): Promise<void> {
    for (const runId of await runsWithOpenJobs(this.database)) {
      const run = await this.openRuns.byId(runId);
      const blockedReasons = run ? await this.openRuns.reasonsToStop(run) : [];
      if (!run || blockedReasons.length === 0) continue;
      await this.runs
        .whileUnfinished(runId, async (sql) => {
          await this.runs.move(sql, run.project, runId, 'blocked', { blockedReasons });
          await this.tasks.add(sql, 'cancel', runId);
        })
        .catch(unless('conflict'));
    }
  }
}
