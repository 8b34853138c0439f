import { Module } from '@nestjs/common';
import { Outbox } from '#platform/bus/outbox';
import { Database } from '#platform/database/database';
import { Metrics } from '#platform/metrics';
import type { ServiceDefinition } from '#platform/platform.module';
import { Announcer } from './approvals/announcer.ts';
import { StoredApproval } from './approvals/approval.entity.ts';
import { ApprovalsController } from './approvals/approvals.controller.ts';
import { Approvals } from './approvals/approvals.ts';
import { ApprovedActions } from './approvals/approved-actions.ts';
import { ContextPacks } from './context/context-packs.ts';
import { Drafts } from './drafts/drafts.ts';
import { JobPart, StoredJob } from './drafts/entities.ts';
import { JobsController } from './drafts/jobs.controller.ts';
import { StoppedJobs } from './drafts/stopped-jobs.ts';
import { loopsMigrations } from './migrations.ts';
import { LoopsOutboxEntry } from './outbox.entity.ts';
import { Projects } from './projects.ts';
import { Mirrors } from './repositories/mirrors.ts';
import { RepositoriesController } from './repositories/repositories.controller.ts';
import { Repositories } from './repositories/repositories.ts';
import { ConnectedRepository } from './repositories/repository.entity.ts';
import { ProposalLink, RunWithContent, StoredRun, StoredTrace } from './runs/entities.ts';
import { Erasure } from './runs/erasure.ts';
import { Executor } from './runs/executor.ts';
import { OpenRuns } from './runs/open-runs.ts';
import { LoopProposalsController } from './runs/proposals.controller.ts';
import { PurgesController } from './runs/purges.controller.ts';
import { countRuns } from './runs/run-table.ts';
import { RunsController } from './runs/runs.controller.ts';
import { Runs } from './runs/runs.ts';
import { EnabledLoops } from './settings/enabled-loops.ts';
import { StoredAuditEntry, StoredSetting } from './settings/entities.ts';
import { SettingsController } from './settings/settings.controller.ts';
import { Settings } from './settings/settings.ts';
import { TaskOutbox } from './tasks/task-outbox.ts';
import { TaskWorker } from './tasks/task-worker.ts';
import { Task } from './tasks/task.entity.ts';
import { LoopActivities } from './temporal/activities.ts';
import { Dispatcher } from './temporal/dispatcher.ts';
import { OutageWatch } from './temporal/outage-watch.ts';
import { Temporal } from './temporal/temporal.ts';
import { AppliedSchedule, KnownRetriever, StoredTrigger, TriggerWithPayload } from './triggers/entities.ts';
import { OwnEvents } from './triggers/own-events.ts';
import { Router } from './triggers/router.ts';
import { forgetAppliedCrons, Schedules } from './triggers/schedules.ts';
import { TriggersController } from './triggers/triggers.controller.ts';

@Module({
  controllers: [
    ApprovalsController,
    JobsController,
    LoopProposalsController,
    PurgesController,
    RepositoriesController,
    RunsController,
    SettingsController,
    TriggersController,
  ],
  providers: [
    Outbox.providedFrom(LoopsOutboxEntry),
    Announcer,
    Approvals,
    ApprovedActions,
    ContextPacks,
    Dispatcher,
    Drafts,
    EnabledLoops,
    Erasure,
    Executor,
    LoopActivities,
    Mirrors,
    OpenRuns,
    OutageWatch,
    OwnEvents,
    Projects,
    Repositories,
    Router,
    Runs,
    Schedules,
    Settings,
    StoppedJobs,
    TaskOutbox,
    TaskWorker,
    Temporal,
  ],
})
class LoopsModule {
  constructor(metrics: Metrics, database: Database) {
    metrics.sample('memory_loop_runs', 'The runs that are kept', ['loop', 'status'], () => countRuns(database));
  }
}

export const loopsService: ServiceDefinition = {
  module: LoopsModule,
  schema: 'loops',
  migrations: loopsMigrations,
  entities: [
    AppliedSchedule,
    ConnectedRepository,
    JobPart,
    KnownRetriever,
    LoopsOutboxEntry,
    ProposalLink,
    RunWithContent,
    StoredApproval,
    StoredAuditEntry,
    StoredJob,
    StoredRun,
    StoredSetting,
    StoredTrace,
    StoredTrigger,
    Task,
    TriggerWithPayload,
  ],
  beforeRestore: () => async (sql) => {
    await forgetAppliedCrons(sql);
    return [];
  },
};
