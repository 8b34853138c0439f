import { Injectable } from '@nestjs/common';
import type { ProjectIdentity } from '#contracts';
import { loopNamed } from '../catalogue/catalogue.ts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { Projects } from '../projects.ts';
import { reasonsToStop } from '../settings/resolve.ts';
import { Settings } from '../settings/settings.ts';
import type { StoredRun } from './entities.ts';
import { isUnfinished } from './run-table.ts';
import { Runs } from './runs.ts';

interface OpenRun extends StoredRun {
  loop: LoopDefinition;
  project: ProjectIdentity;
}

/** Finds a run only while there may be work to do for it. */
@Injectable()
export class OpenRuns {
  constructor(
    private readonly projects: Projects,
    private readonly settings: Settings,
    private readonly runs: Runs,
  ) {}

  async byId(runId: string): Promise<OpenRun | undefined> {
    const run = await this.runs.byId(runId);
    if (!run || !isUnfinished(run.status)) return undefined;
    return { ...run, loop: loopNamed(run.record.loopId), project: await this.projects.byId(run.projectId) };
  }

  /** Checks the settings again, because a retry or the runner may act long after the workflow last checked them. */
  async unlessStopped(runId: string): Promise<OpenRun | undefined> {
    const run = await this.byId(runId);
    return run && (await this.reasonsToStop(run)).length === 0 ? run : undefined;
  }

  async reasonsToStop({ loop, projectId, record }: OpenRun): Promise<string[]> {
    return reasonsToStop(await this.settings.effective(loop, { projectId, repository: record.repository }), record);
  }
}
