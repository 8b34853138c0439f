import { Controller, type OnModuleInit } from '@nestjs/common';
import { UNKNOWN_PROJECT_ID, type Input, type Output, type ProjectContext } from '#contracts';
import { Consumers } from '#platform/bus/consumers';
import { Handles } from '#platform/bus/handles';
import { NOW } from '#platform/database/columns';
import { Database } from '#platform/database/database';
import { countSessionsByState } from '../sessions/session-table.ts';
import { deleteGoneWatchers, presentWatchers } from './presence.ts';
import { Watcher } from './watcher.entity.ts';

@Controller()
export class WatchersController implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly consumers: Consumers,
  ) {}

  onModuleInit(): Promise<void> {
    return this.consumers.consume('agents-watchers', async ({ type, projectId }) => {
      if (type === 'project.deleted') await this.database.repository(Watcher).delete({ projectId });
    });
  }

  @Handles('startWatcher')
  start(input: Input<'startWatcher'>, context: ProjectContext): Promise<Output<'startWatcher'>> {
    return this.report(input, context);
  }

  @Handles('reportWatcher')
  async report(
    { watcher }: Input<'reportWatcher'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'reportWatcher'>> {
    if (project.id === UNKNOWN_PROJECT_ID) return {};
    const row = { projectId: project.id, owner: caller.person, id: watcher.id, report: watcher, heartbeatAt: NOW };
    await this.database.repository(Watcher).upsert(row, ['projectId', 'owner', 'id']);
    await deleteGoneWatchers(this.database, project.id);
    return {};
  }

  @Handles('stopWatcher')
  async stop({ id }: Input<'stopWatcher'>, { project, caller }: ProjectContext): Promise<Output<'stopWatcher'>> {
    await this.database.repository(Watcher).delete({ projectId: project.id, owner: caller.person, id });
    return {};
  }

  @Handles('listWatchers')
  async list(_: Input<'listWatchers'>, { project }: ProjectContext): Promise<Output<'listWatchers'>> {
    return {
      watchers: await presentWatchers(this.database, project.id),
      sessions: await countSessionsByState(this.database, project.id),
    };
  }
}
