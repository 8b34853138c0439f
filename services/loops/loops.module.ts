import { Module } from '@nestjs/common';
import { Outbox } from '#platform/bus/outbox';
import { Database } from '#platform/database/database';
import { Metrics } from '#platform/metrics';
import type { ServiceDefinition } from '#platform/platform.module';
import { Announcer } from './approvals/announcer.ts';
import { ApprovalsController } from './approvals/approvals.controller.ts';
import { Approvals } from './approvals/approvals.ts';
import { ApprovedActions } from './approvals/approved-actions.ts';
import { ContextPacks } from './context/context-packs.ts';
import { Drafts } from './drafts/drafts.ts';
import { JobsController } from './drafts/jobs.controller.ts';
import { StoppedJobs } from './drafts/stopped-jobs.ts';
import { loopsMigrations } from './migrations.ts';
import { LoopsOutboxEntry } from './outbox.entity.ts';
import { Projects } from './projects.ts';
import { Mirrors } from './repositories/mirrors.ts';
import { RepositoriesController } from './repositories/repositories.controller.ts';
import { Repositories } from './repositories/repositories.ts';
import { Erasure } from './runs/erasure.ts';
import { TaskOutbox } from './runs/task-outbox.ts';
import { Executor } from './runs/executor.ts';
import { OpenRuns } from './runs/open-runs.ts';
import { LoopProposalsController } from './runs/proposals.controller.ts';
import { PurgesController } from './runs/purges.controller.ts';
import { RunsController } from './runs/runs.controller.ts';
import { Runs } from './runs/runs.ts';
import { SettingsController } from './settings/settings.controller.ts';
import { Settings } from './settings/settings.ts';
import { Wiring } from './temporal/activities.ts';
import { Dispatcher } from './temporal/dispatcher.ts';
import { Temporal } from './temporal/temporal.ts';
import { OwnEvents } from './triggers/own-events.ts';
import { Router } from './triggers/router.ts';
import { Schedules } from './triggers/schedules.ts';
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
    Erasure,
    TaskOutbox,
    Executor,
    Mirrors,
    OpenRuns,
    OwnEvents,
    Projects,
    Repositories,
    Router,
    Runs,
    Schedules,
    Settings,
    StoppedJobs,
    Temporal,
    Wiring,
  ],
})
class LoopsModule {
  constructor(metrics: Metrics, database: Database) {
    metrics.sample('memory_loop_runs', 'The runs that are kept', ['loop', 'status'], () =>
      database.query('SELECT loop_id AS loop, status, count(*) AS value FROM loops.runs GROUP BY 1, 2'),
    );
  }
}

export const loopsService: ServiceDefinition = {
  module: LoopsModule,
  schema: 'loops',
  migrations: loopsMigrations,
  entities: [LoopsOutboxEntry],
  // Temporal may hold a later expression, so each is written to it again.
  beforeRestore: () => async (sql) => {
    await sql.query(`UPDATE loops.schedules SET cron = ''`);
    return [];
  },
};
