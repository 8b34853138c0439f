import { Injectable, type OnModuleInit } from '@nestjs/common';
import { IsNull, LessThan } from 'typeorm';
import type { ProjectEvent } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Consumers } from '#platform/bus/consumers';
import { Database } from '#platform/database/database';
import { EXPIRY_MS, RETENTION_MS, type WorkspaceRecord } from './lifecycle.ts';
import { WorkspaceTable } from './workspace-table.ts';
import { StoredWorkspace } from './workspace.entity.ts';

const INTERVAL_MS = 60_000;
const BATCH = 50;

/**
 * Closes workspaces that have long sent no heartbeat, deletes old ones, and follows the renaming and deletion of
 * projects.
 */
@Injectable()
export class WorkspaceUpkeep extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('WorkspaceUpkeep', INTERVAL_MS, () => this.sweep());

  constructor(
    private readonly database: Database,
    private readonly table: WorkspaceTable,
    private readonly consumers: Consumers,
  ) {
    super();
  }

  onModuleInit(): Promise<void> {
    return this.consumers.consume('agents-workspaces', (event) => this.followProject(event));
  }

  /** A report that waited in a client's queue may already have expired when it arrives. */
  expireIfOverdue({ lastHeartbeatAt }: WorkspaceRecord): void {
    if (Date.now() - Date.parse(lastHeartbeatAt) > EXPIRY_MS) this.loop.wake();
  }

  private async sweep(): Promise<boolean> {
    const workspaces = this.database.repository(StoredWorkspace);
    const silent = await workspaces.find({
      where: { finishedAt: IsNull(), lastHeartbeatAt: LessThan(new Date(Date.now() - EXPIRY_MS)) },
      take: BATCH,
    });
    for (const { projectId, record } of silent) {
      const finishedAt = new Date(Date.parse(record.lastHeartbeatAt) + EXPIRY_MS).toISOString();
      await this.table.changeInWorktreeOf(projectId, record, async (records, save) => {
        const current = records.find(({ id }) => id === record.id);
        if (current?.status === 'active' && current.lastHeartbeatAt === record.lastHeartbeatAt)
          await save(current, { ...current, status: 'abandoned', expired: true, finishedAt });
      });
    }
    await workspaces.delete({ finishedAt: LessThan(new Date(Date.now() - RETENTION_MS)) });
    return silent.length === BATCH;
  }

  private async followProject({ type, projectId, project }: ProjectEvent): Promise<void> {
    if (type === 'project.deleted') await this.database.repository(StoredWorkspace).delete({ projectId });
    if (type === 'project.updated') await this.renameProject(projectId, project);
  }

  private async renameProject(projectId: number, slug: string): Promise<void> {
    await this.database.query(
      `UPDATE agents.workspaces SET record = jsonb_set(record, '{project}', to_jsonb($2::text))
       WHERE project_id = $1 AND record ->> 'project' <> $2`,
      [projectId, slug],
    );
  }
}
