import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { ProjectEvent } from '#contracts';
import { BackgroundLoop, Looping } from '#platform/background-loop';
import { Bus } from '#platform/bus/bus';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Settings } from '../settings/settings.ts';
import { Errands } from './errands.ts';
import { isUnfinished, selectRuns, UNFINISHED } from './run-table.ts';
import { Runs } from './runs.ts';

const HOUR_MS = 3_600_000;
const ERASED = 'A purge erased its content.';

/** Erases what runs hold of purged memories and deleted projects, and drops old runs. */
@Injectable()
export class Erasure extends Looping implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('LoopRetention', HOUR_MS, () => this.dropOld());

  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly bus: Bus,
    private readonly runs: Runs,
    private readonly settings: Settings,
    private readonly errands: Errands,
  ) {
    super();
  }

  onModuleInit(): Promise<void> {
    return this.bus.consume('loops-erasure', async (event) => {
      if (event.type === 'memory.purged') await this.erasePurged(event);
      if (event.type === 'project.deleted') await this.eraseProject(event.projectId);
    });
  }

  /** Whatever a run keeps of a memory stands beside its id. A step that is under way may have read it, so that run ends too. */
  private erasePurged({ projectId, project: slug, memoryIds, proposalIds = [], at }: ProjectEvent): Promise<void> {
    const project = { id: projectId, slug, owner: null, reviewAgentWrites: false };
    return this.database.transaction(async (sql) => {
      const runs = await selectRuns(
        sql,
        `project_id = $1 AND ((status = 'running' AND created_at <= $3) OR id IN (SELECT run_id FROM loops.proposals WHERE id = ANY ($4)) OR EXISTS (
           SELECT FROM unnest($2::text[]) AS purged (id) WHERE strpos(concat(output, context_pack), to_json(purged.id)::text) > 0)) FOR UPDATE`,
        [projectId, memoryIds, at, proposalIds],
      );
      const ids = runs.map(({ record }) => record.id);
      for (const { status, record } of runs)
        if (isUnfinished(status)) await this.runs.move(sql, project, record.id, 'cancelled', { error: ERASED });
      await sql.query(
        `UPDATE loops.runs SET output = '{}', context_pack = NULL, record = record || $2 WHERE id = ANY ($1)`,
        [ids, JSON.stringify({ summary: ERASED })],
      );
      await sql.query(
        `UPDATE loops.approvals SET record = record || '{"proposedAction": null}' WHERE run_id = ANY ($1)`,
        [ids],
      );
    });
  }

  private eraseProject(projectId: number): Promise<void> {
    return this.database.transaction(async (sql) => {
      for (const { record } of await selectRuns(sql, `project_id = $1 AND ${UNFINISHED}`, [projectId]))
        await this.errands.add(sql, 'cancel', record.id);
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
