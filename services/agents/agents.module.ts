import { Module } from '@nestjs/common';
import { Outbox } from '#platform/bus/outbox';
import type { ServiceDefinition } from '#platform/platform.module';
import { agentsMigrations } from './migrations.ts';
import { AgentsOutboxEntry } from './outbox.entity.ts';
import { PurgesController } from './purges.controller.ts';
import { PurgedMemory, QueuedSession, SessionEntry, SessionUsage, StoredSession } from './sessions/entities.ts';
import { NoteQueue } from './sessions/note-queue.ts';
import { SessionErasure } from './sessions/session-erasure.ts';
import { SessionsController } from './sessions/sessions.controller.ts';
import { Watcher } from './watchers/watcher.entity.ts';
import { WatchersController } from './watchers/watchers.controller.ts';
import { WorkspaceTable } from './workspaces/workspace-table.ts';
import { WorkspaceUpkeep } from './workspaces/workspace-upkeep.ts';
import { StoredWorkspace } from './workspaces/workspace.entity.ts';
import { WorkspacesController } from './workspaces/workspaces.controller.ts';

@Module({
  controllers: [PurgesController, SessionsController, WatchersController, WorkspacesController],
  providers: [Outbox.providedFrom(AgentsOutboxEntry), NoteQueue, SessionErasure, WorkspaceTable, WorkspaceUpkeep],
})
class AgentsModule {}

export const agentsService: ServiceDefinition = {
  module: AgentsModule,
  schema: 'agents',
  migrations: agentsMigrations,
  entities: [
    AgentsOutboxEntry,
    PurgedMemory,
    QueuedSession,
    SessionEntry,
    SessionUsage,
    StoredSession,
    StoredWorkspace,
    Watcher,
  ],
};
