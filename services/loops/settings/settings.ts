import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { IsNull } from 'typeorm';
import type { Actor, AuditEntry, EffectiveSettings } from '#contracts';
import { Database, onlyRow, type Repositories, type Sql, type Transaction } from '#platform/database/database';
import { values } from '#platform/database/inserts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { redacted } from '../redaction.ts';
import { StoredAuditEntry, StoredSetting } from './entities.ts';
import {
  applicableRows,
  budgetPeriodStart,
  resolve,
  scopeName,
  type Scope,
  type Setting,
  type SettingRow,
  type Spent,
} from './resolve.ts';

/** The kill switch is kept as the setting of a loop with this id. */
export const KILL_SWITCH = 'kill switch';
const MAX_AUDIT_ENTRIES = 20;

/** Finds a loop's rows for all projects, and those for the project if one is named. */
const whereApplicable = (loopId: string, projectId: number | null) => [
  { loopId, projectId: IsNull() },
  ...(projectId === null ? [] : [{ loopId, projectId }]),
];

@Injectable()
export class Settings {
  readonly changed = new Subject<void>();

  constructor(private readonly database: Database) {}

  /** Returns a loop's settings. With `projectId`, it returns only those that apply to that project. */
  rowsOf(loopId: string, projectId?: number | null, sql: Repositories = this.database): Promise<SettingRow[]> {
    const where = typeof projectId === 'number' ? whereApplicable(loopId, projectId) : { loopId };
    return sql.repository(StoredSetting).find({ where, order: { repository: 'ASC' } });
  }

  /** Every change of a memory asks this, so the statement is prepared. */
  async isAnyEnabled(projectId?: number): Promise<boolean> {
    const rows = await this.database.prepared.query(
      `SELECT FROM loops.settings WHERE loop_id <> $1 AND value->>'enabled' = 'true'
       AND ($2::integer IS NULL OR project_id IS NULL OR project_id = $2) LIMIT 1`,
      [KILL_SWITCH, projectId],
    );
    return rows.length > 0;
  }

  async isKilled(sql: Repositories = this.database): Promise<boolean> {
    return (await this.rowsOf(KILL_SWITCH, null, sql))[0]?.value.enabled ?? false;
  }

  async effective(loop: LoopDefinition, scope: Scope, sql: Repositories = this.database): Promise<EffectiveSettings> {
    const now = new Date();
    const rows = [];
    for (const row of applicableRows(await this.rowsOf(loop.id, scope.projectId, sql), scope)) {
      const { budget } = row.value;
      rows.push({
        ...row,
        spent: budget ? await spentIn(sql, loop.id, row, budgetPeriodStart(budget, now)) : undefined,
      });
    }
    return resolve(loop, rows, await this.isKilled(sql), now);
  }

  /** Changes only the given fields. */
  async change(
    sql: Transaction,
    loopId: string,
    scope: Scope,
    change: Setting,
    actor: Actor,
    reason?: string | null,
  ): Promise<void> {
    const { projectId, repository } = scope;
    await sql.query(
      `INSERT INTO loops.settings AS setting (loop_id, project_id, repository, value) VALUES ($1, $2, $3, $4)
       ON CONFLICT (loop_id, project_id, repository) DO UPDATE SET value = setting.value || excluded.value`,
      [loopId, projectId, repository, JSON.stringify(change)],
    );
    const entry: AuditEntry = {
      at: new Date().toISOString(),
      actor,
      scope: scopeName(scope),
      repository,
      change: { ...change },
      reason: reason ?? null,
    };
    await sql.repository(StoredAuditEntry).insert(values({ loopId, projectId, entry: redacted(entry) }));
    sql.afterCommit(() => this.changed.next());
  }

  /** Returns the latest changes of a loop's settings, newest first. */
  async audit(loopId: string, projectId: number | null): Promise<AuditEntry[]> {
    const rows = await this.database
      .repository(StoredAuditEntry)
      .find({ where: whereApplicable(loopId, projectId), order: { key: 'DESC' }, take: MAX_AUDIT_ENTRIES });
    return rows.map(({ entry }) => entry);
  }
}

async function spentIn(sql: Sql, loopId: string, { projectId, repository }: Scope, since: Date): Promise<Spent> {
  return onlyRow(
    await sql.query<Spent>(
      `SELECT count(*) FILTER (WHERE record->>'dryRun' = 'false' AND (status = 'queued' OR record->>'startedAt' IS NOT NULL)) AS runs,
         coalesce(sum((record->'cost'->>'tokens')::integer), 0) AS tokens
       FROM loops.runs WHERE loop_id = $1 AND created_at >= $2
         AND ($3::integer IS NULL OR project_id = $3) AND ($4::text IS NULL OR record->>'repository' = $4)`,
      [loopId, since, projectId, repository],
    ),
  );
}
