import { Module } from '@nestjs/common';
import { Outbox } from '#platform/bus/outbox';
import { Config } from '#platform/config';
import { Failures } from '#platform/failures';
import type { ServiceDefinition } from '#platform/platform.module';
import { ActivityLog } from './activity/activity-log.ts';
import { AnchorsController } from './anchors/anchors.controller.ts';
import { DreamUpkeep } from './dreams/dream-upkeep.ts';
import { DreamsController } from './dreams/dreams.controller.ts';
import { DreamPlanner } from './dreams/planner.ts';
import { createEmbedder } from './embedding/create-embedder.ts';
import { Embedder } from './embedding/embedder.ts';
import { Indexer } from './index/indexer.ts';
import { Jobs } from './index/jobs.ts';
import { KeywordIndex } from './index/keyword-index.ts';
import { VectorCache } from './index/vector-cache.ts';
import { VectorIndex } from './index/vector-index.ts';
import { AutomaticLearning } from './learning/automatic-learning.ts';
import { LearningController } from './learning/learning.controller.ts';
import { Reflector } from './learning/reflector.ts';
import { LearningSettingsController } from './learning/settings.controller.ts';
import { MemoryReadsController } from './memories/memory-reads.controller.ts';
import { MemoryWritesController } from './memories/memory-writes.controller.ts';
import { Writes } from './memories/writes.ts';
import { memoryMigrations } from './migrations.ts';
import { Neighbours } from './pairs/neighbours.ts';
import { PairChecks } from './pairs/pair-checks.ts';
import { PairFinder } from './pairs/pair-finder.ts';
import { OverviewController } from './projects/overview.controller.ts';
import { ProjectsController } from './projects/projects.controller.ts';
import { Projects } from './projects/projects.ts';
import { ProposalsController } from './proposals/proposals.controller.ts';
import { BriefingController } from './recall/briefing.controller.ts';
import { ModelWriting } from './recall/model-writing.ts';
import { RecallController } from './recall/recall.controller.ts';
import { Candidates } from './search/candidates.ts';
import { Search } from './search/search.ts';
import { TransferController } from './transfer/transfer.controller.ts';

@Module({
  controllers: [
    BriefingController,
    AnchorsController,
    LearningController,
    LearningSettingsController,
    DreamsController,
    MemoryReadsController,
    MemoryWritesController,
    OverviewController,
    ProjectsController,
    ProposalsController,
    RecallController,
    TransferController,
  ],
  providers: [
    Outbox.providedFrom('memory.outbox'),
    { provide: Embedder, inject: [Config, Failures], useFactory: createEmbedder },
    ActivityLog,
    AutomaticLearning,
    Candidates,
    DreamPlanner,
    DreamUpkeep,
    Indexer,
    Jobs,
    KeywordIndex,
    ModelWriting,
    Neighbours,
    PairChecks,
    PairFinder,
    Projects,
    Reflector,
    Search,
    VectorCache,
    VectorIndex,
    Writes,
  ],
})
class MemoryModule {}

export const memoryService: ServiceDefinition = { module: MemoryModule, migrations: memoryMigrations };
