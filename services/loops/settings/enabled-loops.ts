import { Injectable } from '@nestjs/common';
import type { ProjectIdentity, TriggerType } from '#contracts';
import { CATALOGUE } from '../catalogue/catalogue.ts';
import { Projects } from '../projects.ts';
import { applicableRows, enabledScopeIn, resolve } from './resolve.ts';
import { Settings } from './settings.ts';

interface Enabled {
  project: ProjectIdentity;
  loopId: string;
  cron: string | null;
}

@Injectable()
export class EnabledLoops {
  constructor(
    private readonly projects: Projects,
    private readonly settings: Settings,
  ) {}

  /** Lists each project and loop that is enabled for events of this type. */
  async triggeredBy(type: TriggerType): Promise<Enabled[]> {
    const enabled: Enabled[] = [];
    for (const loop of CATALOGUE.filter(({ triggers }) => triggers.includes(type))) {
      const rows = await this.settings.rowsOf(loop.id);
      const ids = rows.filter(({ value }) => value.enabled).map(({ projectId }) => projectId);
      if (ids.length === 0) continue;
      for (const project of await this.projects.find(ids.every((id) => id !== null) ? ids : undefined)) {
        const scope = enabledScopeIn(rows, project.id);
        if (scope)
          enabled.push({
            project,
            loopId: loop.id,
            cron: resolve(loop, applicableRows(rows, scope), false, new Date()).cron,
          });
      }
    }
    return enabled;
  }
}
