import { Controller } from '@nestjs/common';
import { unless, type Input, type Output, type ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Rpc } from '#platform/bus/rpc';
import { Database } from '#platform/database/database';
import { LanguageModel } from '#platform/language-model';
import { ModelSpend } from '#platform/model-spend';
import { ActivityLog } from '../activity/activity-log.ts';
import { countBacklog } from '../history/backlog.ts';
import type { JobKind } from '../index/entities.ts';
import { Jobs } from '../index/jobs.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { countPending, viewerOf } from '../proposals/proposal-table.ts';
import { Qdrant } from '../qdrant/qdrant.ts';
import { Spaces } from '../spaces/spaces.ts';
import { Projects } from './projects.ts';
import { countMemories, growthOf } from './statistics.ts';

@Controller()
export class OverviewController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly jobs: Jobs,
    private readonly spaces: Spaces,
    private readonly qdrant: Qdrant,
    private readonly languageModel: LanguageModel,
    private readonly modelSpend: ModelSpend,
    private readonly activity: ActivityLog,
    private readonly notes: NoteStores,
    private readonly rpc: Rpc,
  ) {}

  @Handles('memoryFeatures')
  features(): Output<'memoryFeatures'> {
    const reason = this.spaces.serving.embedder.unavailableReason();
    return {
      semanticSearch: { available: !reason, model: this.spaces.serving.embedder.status().name, reason },
      languageModel: this.languageModel.feature(),
      learning: { available: true },
      dreams: { available: true },
    };
  }

  @Handles('projectStatus')
  async status(_input: Input<'projectStatus'>, context: ProjectContext): Promise<Output<'projectStatus'>> {
    const { project } = context;
    const model = this.spaces.serving.embedder.status();
    const pending = await this.pending(context, model.state === 'off' ? ['pair'] : ['embed', 'pair']);
    const row = await this.projects.byId(project.id);
    return {
      project: project.slug,
      exists: !!row,
      reviewAgentWrites: project.reviewAgentWrites,
      activeMemories: row?.activeMemories ?? 0,
      pendingProposals: await countPending(this.database, project.id, viewerOf(context.caller)),
      indexing: { pending, model, hindrance: this.qdrant.unavailableReason },
      errorsLastDay: await this.activity.errorsLastDay(project.id),
    };
  }

  @Handles('projectStats')
  async stats(_input: Input<'projectStats'>, { project }: ProjectContext): Promise<Output<'projectStats'>> {
    return {
      project: project.slug,
      ...(await countMemories(this.database, project.id)),
      languageModelTokens: await this.modelSpend.lastMonth(project.id),
    };
  }

  @Handles('projectGrowth')
  growth(_input: Input<'projectGrowth'>, { project }: ProjectContext): Promise<Output<'projectGrowth'>> {
    return growthOf(this.database, project.id);
  }

  @Handles('listActivity')
  listActivity(input: Input<'listActivity'>, { project, caller }: ProjectContext): Promise<Output<'listActivity'>> {
    return this.activity.list(project.id, input, caller);
  }

  @Handles('activityForService')
  activityForService(
    input: Input<'activityForService'>,
    { project }: ProjectContext,
  ): Promise<Output<'activityForService'>> {
    return this.activity.list(project.id, input, 'service');
  }

  /**
   * Counts the stages in the order in which work passes through them, so that work moving between two is not missed.
   */
  private async pending(context: ProjectContext, kinds: JobKind[]): Promise<number> {
    const { project, caller } = context;
    const owner = caller.userModel && !project.owner ? caller.person : undefined;
    const announced = await countBacklog(this.database, project.id, owner);
    // A team need not run the agents service.
    const unread = owner
      ? await this.rpc
          .call('countUnreadSessions', { projectId: project.id, owner }, context)
          .catch(unless('unavailable'))
      : undefined;
    const notes = await this.notes.own(context);
    const ownJobs = notes ? await this.jobs.pending(notes.id, kinds) : 0;
    return announced + (unread?.sessions ?? 0) + ownJobs + (await this.jobs.pending(project.id, kinds));
  }
}
