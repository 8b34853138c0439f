import { Injectable } from '@nestjs/common';
import type {
  Actor,
  EffectiveSettings,
  Fields,
  LoopPack,
  ProjectIdentity,
  Run,
  RunStatus,
  Trace,
  Trigger,
} from '#contracts';
import { PolicyDecision, ProblemError } from '#contracts';
import { Outbox } from '#platform/bus/outbox';
import { Database, onlyRow, type Sql, type Transaction } from '#platform/database/database';
import { LOCKS } from '#platform/database/locks';
import { newId } from '#platform/ids';
import { closeApprovalsOf, selectApprovals, toApproval } from '../approvals/approvals.ts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { dropJob } from '../drafts/job-table.ts';
import { redactedJson } from '../rows.ts';
import { selectTriggers } from '../triggers/trigger-table.ts';
import { TaskOutbox } from './task-outbox.ts';
import { addTrace, amendRun, isUnfinished, selectRuns, toSummary, type RunRecord, type RunRow } from './run-table.ts';

export interface NewRun {
  loop: LoopDefinition;
  trigger: Trigger;
  repository: string | null;
  settings: EffectiveSettings;
  requester: Actor;
  reason?: string;
  dryRun?: boolean;
  replayOf?: string;
  blockedReasons?: string[];
  delaySeconds?: number;
}

/** Runs are admitted in turn, so that two cannot both take the last of a budget. */
export async function lockAdmission(sql: Sql): Promise<void> {
  await sql.query('SELECT pg_advisory_xact_lock($1)', [LOCKS.runAdmission]);
}

export const hasEnded = (): ProblemError => new ProblemError('conflict', 'The run has already ended.');

/** The states of runs. Postgres holds them, and a workflow only moves them on. */
@Injectable()
export class Runs {
  constructor(
    private readonly database: Database,
    private readonly outbox: Outbox,
    private readonly tasks: TaskOutbox,
  ) {}

  async create(sql: Transaction, project: ProjectIdentity, run: NewRun): Promise<string> {
    const { loop, trigger, repository, settings, requester, dryRun = false, blockedReasons = [] } = run;
    const record: RunRecord = {
      id: newId('run'),
      loopId: loop.id,
      definitionVersion: loop.version,
      repository,
      dryRun,
      requester,
      triggerType: trigger.type,
      trust: trigger.trust,
      subject: trigger.subject,
      settings,
      mode: settings.mode,
      reason: run.reason ?? null,
      replayOf: run.replayOf ?? null,
      coalesced: 0,
      cost: { tokens: 0 },
      stepsDone: [],
      blockedReasons: [],
      error: null,
      summary: null,
      feedback: null,
      createdAt: new Date().toISOString(),
      startedAt: null,
      finishedAt: null,
    };
    const { id } = record;
    await sql.query(
      `INSERT INTO loops.runs (id, project_id, loop_id, status, trigger_id, record, created_at) VALUES ($1, $2, $3, 'queued', $4, $5, $6)`,
      [id, project.id, loop.id, trigger.id, redactedJson(record), record.createdAt],
    );
    await addTrace(sql, id, 'trigger', `${trigger.type} from ${trigger.source}, with ${trigger.trust} trust`, {
      triggerId: trigger.id,
    });
    if (blockedReasons.length > 0) await this.move(sql, project, id, 'blocked', { blockedReasons });
    else {
      await this.tasks.add(sql, 'wake', id, run.delaySeconds);
      await this.announce(sql, project, id, 'run.updated');
    }
    return id;
  }

  /** Does `work` under the run's lock, unless the run has ended: nothing is added to a cancelled run, or after a purge. */
  whileUnfinished<Result>(id: string, work: (sql: Transaction, run: RunRow) => Promise<Result>): Promise<Result> {
    return this.database.transaction(async (sql) => {
      const [run] = await selectRuns(sql, 'id = $1 FOR UPDATE', [id]);
      if (!run || !isUnfinished(run.status)) throw hasEnded();
      return work(sql, run);
    });
  }

  /** The caller holds the run's lock. */
  async move(
    sql: Transaction,
    project: ProjectIdentity,
    id: string,
    status: RunStatus,
    changes: Partial<RunRecord> = {},
  ): Promise<void> {
    const isEnd = !isUnfinished(status);
    await sql.query('UPDATE loops.runs SET status = $2 WHERE id = $1', [id, status]);
    await amendRun(sql, id, { ...changes, ...(isEnd && { finishedAt: new Date().toISOString() }) });
    const cause = changes.error ?? changes.blockedReasons?.join(', ');
    const outcome = cause ? `${status}: ${cause}` : status;
    await addTrace(sql, id, 'status', outcome, { at: Date.now() });
    if (isEnd) await closeApprovalsOf(sql, id, `Its run ended as ${outcome}`);
    if (isEnd) await dropJob(sql, id);
    if (status === 'cancelled') await this.tasks.add(sql, 'cancel', id);
    await this.announce(sql, project, id, isEnd ? 'run.finished' : 'run.updated');
  }

  async byId(id: string): Promise<RunRow | undefined> {
    return (await selectRuns(this.database, 'id = $1', [id]))[0];
  }

  async contentOf(id: string): Promise<{ output: Fields; contextPack: LoopPack | null }> {
    return onlyRow(
      await this.database.query('SELECT output, context_pack AS "contextPack" FROM loops.runs WHERE id = $1', [id]),
    );
  }

  async describe(id: string, project: ProjectIdentity): Promise<Run> {
    const { database } = this;
    const run = onlyRow(await selectRuns(database, 'id = $1', [id]));
    const traces = (
      await database.query<{ trace: Trace }>('SELECT trace FROM loops.traces WHERE run_id = $1 ORDER BY key', [id])
    ).map(({ trace }) => trace);
    return {
      ...toSummary(run),
      ...(await this.contentOf(id)),
      project: project.slug,
      trigger: onlyRow(await selectTriggers(database, 'id = $1', [run.triggerId])).trigger,
      settings: run.record.settings,
      policyDecisions: traces.flatMap(({ type, payload }) => (type === 'policy' ? PolicyDecision.parse(payload) : [])),
      approvals: (await selectApprovals(database, 'run_id = $1 ORDER BY key', [id])).map(toApproval),
      proposalIds: traces.flatMap(({ payload }) => (typeof payload?.proposalId === 'string' ? payload.proposalId : [])),
      traces,
    };
  }

  private announce(
    sql: Transaction,
    project: ProjectIdentity,
    runId: string,
    type: 'run.updated' | 'run.finished',
  ): Promise<void> {
    return this.outbox.add(sql, { type, projectId: project.id, project: project.slug, memoryIds: [], runId });
  }
}
