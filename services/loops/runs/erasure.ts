import { Injectable, type OnModuleInit } from '@nestjs/common';
import { BackgroundLoop, Looping } from '#platform/background-loop';
import { Consumers } from '#platform/bus/consumers';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Settings } from '../settings/settings.ts';
import { TaskOutbox } from './task-outbox.ts';
import { selectRuns, UNFINISHED } from './run-table.ts';

const HOUR_MS = 3_600_000;

/** Erases what belongs to a deleted project, and drops old runs. */
@Injectable()
export class Erasure extends Looping implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('LoopRetention', HOUR_MS, () => this.dropOld());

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
      for (const { record } of await selectRuns(sql, `project_id = $1 AND ${UNFINISHED}`, [projectId]))
        await this.tasks.add(sql, 'cancel', record.id);
      for (const table of [
        'runs',
        'approvals',
        'triggers',
        'proposals',
        'settings',
        'audit',
        'retrievers',
        'repositories',
      ])
        await sql.query(`DELETE FROM loops.${table} WHERE project_id = $1`, [projectId]);
      sql.afterCommit(() => this.settings.changed.next());
    });
  }

  /** A run that a budget without a period counts stays, or the budget would fill up again. */
  private async dropOld(): Promise<void> {
    const old = `now() - interval '${this.config.settings.MEMORY_ACTIVITY_DAYS} days'`;
    await this.database.query(
      `DELETE FROM loops.runs run WHERE created_at < ${old} AND NOT ${UNFINISHED} AND NOT EXISTS (
         SELECT FROM loops.settings WHERE loop_id = run.loop_id AND coalesce(project_id = run.project_id, true)
         AND value->'budget'->>'period' = 'total' AND (value->'budget'->>'setAt')::timestamptz <= run.created_at)`,
    );
    await this.database.query(
      `DELETE FROM loops.triggers event WHERE received_at < ${old} AND NOT EXISTS (SELECT FROM loops.runs WHERE trigger_id = event.id)`,
    );
  }
}
