import { Module } from '@nestjs/common';
import { Outbox } from '#platform/bus/outbox';
import type { ServiceDefinition } from '#platform/platform.module';
import { ActivityEntry } from './activity/activity-entry.entity.ts';
import { ActivityLog } from './activity/activity-log.ts';
import { AnchorsController } from './anchors/anchors.controller.ts';
import { AnchorState, StoredCheckedCommit } from './anchors/entities.ts';
import { DreamMaintenance } from './dreams/dream-maintenance.ts';
import { DreamsController } from './dreams/dreams.controller.ts';
import { DreamProgress, StoredDream } from './dreams/entities.ts';
import { DreamPlanner } from './dreams/planner.ts';
import { BacklogEntry, FollowedBranch, StoredCommit, StoredCommitFile } from './history/entities.ts';
import { HistoryController } from './history/history.controller.ts';
import { IndexJob, PassageVector, Posting, VectorChange } from './index/entities.ts';
import { Indexer } from './index/indexer.ts';
import { Indexes } from './index/indexes.ts';
import { Jobs } from './index/jobs.ts';
import { ResidentCache } from './index/resident/cache.ts';
import { CommonTerms } from './index/stored/common-terms.ts';
import { AutomaticLearning } from './learning/automatic-learning.ts';
import { LearningCall, LearningSession } from './learning/entities.ts';
import { LearningController } from './learning/learning.controller.ts';
import { Reflector } from './learning/reflector.ts';
import { LearningSettingsController } from './learning/settings.controller.ts';
import { StoredRelation, Thread, VersionRecord } from './memories/entities.ts';
import { MemoryReadsController } from './memories/memory-reads.controller.ts';
import { MemoryWritesController } from './memories/memory-writes.controller.ts';
import { Writes } from './memories/writes.ts';
import { memoryMigrations } from './migrations.ts';
import { MemoryOutboxEntry } from './outbox.entity.ts';
import { KnownSentences } from './notes/known-sentences.ts';
import { NoteRetention } from './notes/note-retention.ts';
import { NoteStores } from './notes/note-stores.ts';
import { NoteTakingController } from './notes/note-taking.controller.ts';
import { NotesController } from './notes/notes.controller.ts';
import { SessionTask } from './notes/session-task.entity.ts';
import { Neighbours } from './pairs/neighbours.ts';
import { PairChecks } from './pairs/pair-checks.ts';
import { PairFinder } from './pairs/pair-finder.ts';
import { Remote, StoredProject } from './projects/entities.ts';
import { OverviewController } from './projects/overview.controller.ts';
import { MergeController } from './projects/merge.controller.ts';
import { ProjectsController } from './projects/projects.controller.ts';
import { Projects } from './projects/projects.ts';
import { StoredProposal } from './proposals/proposal.entity.ts';
import { ProposalsController } from './proposals/proposals.controller.ts';
import { PurgesController } from './purge/purges.controller.ts';
import { AbandonedCollection } from './qdrant/abandoned-collection.entity.ts';
import { abandonCollections, AbandonedCollections } from './qdrant/abandoned-collections.ts';
import { QdrantCopy } from './qdrant/copy.ts';
import { Qdrant } from './qdrant/qdrant.ts';
import { BriefingController } from './recall/briefing.controller.ts';
import { ModelWriting } from './recall/model-writing.ts';
import { RecallController } from './recall/recall.controller.ts';
import { Candidates } from './search/candidates.ts';
import { Search } from './search/search.ts';
import { TruthStage } from './search/truth-stage.ts';
import { EmbeddingsController } from './spaces/embeddings.controller.ts';
import { ModelMove } from './spaces/model-move.ts';
import { StoredSpace } from './spaces/space.entity.ts';
import { Spaces } from './spaces/spaces.ts';
import { ReplacementJudge } from './subjects/replacement-judge.ts';
import { SameSubject } from './subjects/same-subject.ts';
import { FileRecall } from './suggestions/file-recall.ts';
import { SuggestionsController } from './suggestions/suggestions.controller.ts';
import { DeclaredSuccession } from './transfer/declared-succession.entity.ts';
import { ImportedVersion } from './transfer/imported-version.entity.ts';
import { ImportsController } from './transfer/imports.controller.ts';
import { TransferController } from './transfer/transfer.controller.ts';
import { usageEntities } from './usage/entities.ts';
import { MarksController } from './usage/marks.controller.ts';
import { UnansweredPrompts } from './usage/unanswered-prompts.ts';
import { UsageRetention } from './usage/usage-retention.ts';
import { UsageController } from './usage/usage.controller.ts';

@Module({
  controllers: [
    AnchorsController,
    BriefingController,
    DreamsController,
    EmbeddingsController,
    HistoryController,
    ImportsController,
    LearningController,
    LearningSettingsController,
    MarksController,
    MemoryReadsController,
    MemoryWritesController,
    NotesController,
    NoteTakingController,
    OverviewController,
    MergeController,
    ProjectsController,
    ProposalsController,
    PurgesController,
    RecallController,
    SuggestionsController,
    TransferController,
    UsageController,
  ],
  providers: [
    Outbox.providedFrom(MemoryOutboxEntry),
    AbandonedCollections,
    ActivityLog,
    AutomaticLearning,
    Candidates,
    CommonTerms,
    DreamPlanner,
    DreamMaintenance,
    FileRecall,
    Indexer,
    Indexes,
    Jobs,
    KnownSentences,
    ModelMove,
    ModelWriting,
    Neighbours,
    NoteRetention,
    NoteStores,
    PairChecks,
    PairFinder,
    Projects,
    Qdrant,
    QdrantCopy,
    Reflector,
    ReplacementJudge,
    ResidentCache,
    SameSubject,
    Search,
    Spaces,
    TruthStage,
    UnansweredPrompts,
    UsageRetention,
    Writes,
  ],
})
class MemoryModule {}

export const memoryService: ServiceDefinition = {
  module: MemoryModule,
  schema: 'memory',
  migrations: memoryMigrations,
  entities: [
    AbandonedCollection,
    ActivityEntry,
    AnchorState,
    BacklogEntry,
    DeclaredSuccession,
    DreamProgress,
    FollowedBranch,
    ImportedVersion,
    IndexJob,
    LearningCall,
    LearningSession,
    MemoryOutboxEntry,
    PassageVector,
    Posting,
    Remote,
    SessionTask,
    StoredCheckedCommit,
    StoredCommit,
    StoredCommitFile,
    StoredDream,
    StoredProject,
    StoredProposal,
    StoredRelation,
    StoredSpace,
    Thread,
    VectorChange,
    VersionRecord,
    ...usageEntities,
  ],
  beforeRestore: abandonCollections,
};
