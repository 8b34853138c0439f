import { Injectable, type OnModuleInit } from '@nestjs/common';
import { In } from 'typeorm';
import { UNFINISHED_STATUSES } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Consumers } from '#platform/bus/consumers';
import { Config } from '#platform/config';
import { Database, type EntityClass } from '#platform/database/database';
import { StoredApproval } from '../approvals/approval.entity.ts';
import { ConnectedRepository } from '../repositories/repository.entity.ts';
import { StoredAuditEntry, StoredSetting } from '../settings/entities.ts';
import { Settings } from '../settings/settings.ts';
import { TaskOutbox } from '../tasks/task-outbox.ts';
import { KnownRetriever, StoredTrigger } from '../triggers/entities.ts';
import { ProposalLink, StoredRun } from './entities.ts';

const HOUR_MS = 3_600_000;
/** Runs are deleted first, because they refer to triggers. Their traces and jobs are deleted with them. */
const PROJECT_TABLES: EntityClass<{ projectId: number | null }>[] = [
  StoredRun,
  StoredApproval,
  StoredTrigger,
  ProposalLink,
  StoredSetting,
  StoredAuditEntry,
  KnownRetriever,
  ConnectedRepository,
];

/** Erases what belongs to a deleted project, and drops old runs. */
@Injectable()
export class Erasure extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('LoopRetention', HOUR_MS, () => this.deleteOldRuns());

  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly consumers: Consumers,
    private readonly settings: Settings,
    private readonly tasks: TaskOutbox,
  ) {
    super();
  }

  onModuleInit(): Promise<void> {
    return this.consumers.consume('loops-erasure', async (event) => {
      if (event.type === 'project.deleted') await this.eraseProject(event.projectId);
    });
  }

  private eraseProject(projectId: number): Promise<void> {
    return this.database.transaction(async (sql) => {
      const unfinished = await sql
        .repository(StoredRun)
        .find({ select: { id: true }, where: { projectId, status: In(UNFINISHED_STATUSES) } });
      for (const { id } of unfinished) await this.tasks.add(sql, 'cancel', id);
      for (const table of PROJECT_TABLES) await sql.repository(table).delete({ projectId });
      sql.afterCommit(() => this.settings.changed.next());
    });
  }

  /** A run that counts against a total budget is kept, or deleting it would refill the budget. */
  private async deleteOldRuns(): Promise<void> {
    const days = this.config.settings.MEMORY_ACTIVITY_DAYS;
    await this.database.query(
      `DELETE FROM loops.runs run WHERE created_at < now() - $1 * interval '1 day' AND status <> ALL ($2) AND NOT EXISTS (
         SELECT FROM loops.settings WHERE loop_id = run.loop_id AND coalesce(project_id = run.project_id, true)
         AND value->'budget'->>'period' = 'total' AND (value->'budget'->>'setAt')::timestamptz <= run.created_at)`,
      [days, UNFINISHED_STATUSES],
    );
    await this.database.query(
      `DELETE FROM loops.triggers event WHERE received_at < now() - $1 * interval '1 day'
       AND NOT EXISTS (SELECT FROM loops.runs WHERE trigger_id = event.id)`,
      [days],
    );
  }
}
