import { Injectable, type OnModuleInit } from '@nestjs/common';
import { VERSION, type ProjectEvent, type ProjectIdentity } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Consumers } from '#platform/bus/consumers';
import { Database } from '#platform/database/database';
import { Projects } from '../projects.ts';
import { Runs } from '../runs/runs.ts';
import { EnabledLoops } from '../settings/enabled-loops.ts';
import { Settings } from '../settings/settings.ts';
import { KnownRetriever, StoredTrigger } from './entities.ts';
import { Router } from './router.ts';
import type { NewTrigger } from './trigger-table.ts';

const MEMORY_CHANGES = ['memory.created', 'memory.updated', 'memory.deleted', 'memory.restored'];
const RETRIEVER_CHECK_MS = 60_000;

/** Routes the triggers that the server itself produces. */
@Injectable()
export class OwnEvents extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Retrievers', RETRIEVER_CHECK_MS, () => this.checkRetrievers());

  constructor(
    private readonly database: Database,
    private readonly consumers: Consumers,
    private readonly projects: Projects,
    private readonly settings: Settings,
    private readonly enabledLoops: EnabledLoops,
    private readonly runs: Runs,
    private readonly router: Router,
  ) {
    super();
  }

  onModuleInit(): Promise<void> {
    return this.consumers.consume('loops-triggers', (event) => this.consume(event));
  }

  override onApplicationBootstrap(): void {
    this.settings.changed.subscribe(() => this.loop.wake());
    super.onApplicationBootstrap();
  }

  async routeScheduled(projectId: number, loopId: string, firing: string): Promise<void> {
    const [project] = await this.projects.find([projectId]);
    if (project)
      await this.route(
        project,
        { type: 'schedule', subject: 'schedule', payload: {}, dedupeKey: `schedule ${firing}` },
        loopId,
      );
  }

  private async consume({ id, type, projectId, runId }: ProjectEvent): Promise<void> {
    if ((!MEMORY_CHANGES.includes(type) && type !== 'run.finished') || !(await this.settings.isAnyEnabled(projectId)))
      return;
    const [project] = await this.projects.find([projectId]);
    if (!project) return;
    const dedupeKey = `event ${id}`;
    if (!runId) return this.route(project, { type: 'memory_changed', subject: 'memory', payload: {}, dedupeKey });

    const run = await this.runs.byId(runId);
    if (run?.status !== 'succeeded' || run.record.dryRun) return;
    const { loopId, repository, trust } = run.record;
    const { trigger } = await this.database.repository(StoredTrigger).findOneByOrFail({ id: run.triggerId });
    const event = {
      type: 'run_succeeded',
      subject: `run of ${loopId}`,
      payload: { runId, loopId },
      dedupeKey,
    } as const;
    await this.route(project, { ...event, repository, trust, causedBy: [...trigger.causedBy, loopId] });
  }

  /** A new release or embedding model counts as a new retriever once the whole project has been embedded with it. */
  private async checkRetrievers(): Promise<void> {
    const retrievers = this.database.repository(KnownRetriever);
    const watching = await this.enabledLoops.triggeredBy('retriever_changed');
    for (const project of new Map(watching.map(({ project }) => [project.id, project])).values()) {
      const { pending, model } = (await this.projects.apiFor(project, 'triggers')('projectStatus', {})).indexing;
      const isReady = pending === 0 && (model.state === 'ready' || model.state === 'off');
      const retriever = `${model.name} in version ${VERSION}`;
      const known = await retrievers.findOneBy({ projectId: project.id });
      if (known && (known.fingerprint === retriever || !isReady)) continue;
      if (known)
        await this.route(project, {
          type: 'retriever_changed',
          subject: 'retriever',
          payload: { retriever, before: known.fingerprint },
        });
      await retrievers.upsert({ projectId: project.id, fingerprint: retriever }, ['projectId']);
    }
  }

  private async route(
    project: ProjectIdentity,
    event: Omit<NewTrigger, 'source' | 'trust'> & Partial<NewTrigger>,
    loopId?: string,
  ): Promise<void> {
    await this.router.route(project, { source: 'server', trust: 'high', ...event }, { loopId, onlyIfUsed: true });
  }
}
