import { Injectable } from '@nestjs/common';
import type { Actor, EffectiveSettings, ProjectIdentity, Run, RunStatus, Trigger } from '#contracts';
import { PolicyDecision, ProblemError } from '#contracts';
import { Outbox } from '#platform/bus/outbox';
import { Database, type Sql, type Transaction } from '#platform/database/database';
import { LOCKS } from '#platform/database/locks';
import { newId } from '#platform/ids';
import { approvalsOfRun, closeApprovalsOf } from '../approvals/approval-table.ts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { StoredJob } from '../drafts/entities.ts';
import { redacted } from '../redaction.ts';
import { TaskOutbox } from '../tasks/task-outbox.ts';
import { StoredTrigger } from '../triggers/entities.ts';
import { RunWithContent, StoredRun, StoredTrace, type RunRecord } from './entities.ts';
import { addTrace, amendRun, isUnfinished, lockRun, toSummary } from './run-table.ts';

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

/** Runs are admitted one at a time, so that two cannot both take the last of a budget. */
export async function lockAdmission(sql: Sql): Promise<void> {
  await sql.query('SELECT pg_advisory_xact_lock($1)', [LOCKS.runAdmission]);
}

export const hasEnded = (): ProblemError =>
  new ProblemError('conflict', 'The run has already ended. Replay it to start a new one.');

/** Creates runs and changes their state. Postgres holds the state, and a workflow only advances it. */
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
    await sql.repository(StoredRun).insert({
      id,
      projectId: project.id,
      loopId: loop.id,
      status: 'queued',
      triggerId: trigger.id,
      record: redacted(record),
      createdAt: new Date(record.createdAt),
    });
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
  whileUnfinished<Result>(id: string, work: (sql: Transaction, run: StoredRun) => Promise<Result>): Promise<Result> {
    return this.database.transaction(async (sql) => {
      const run = await lockRun(sql, id);
      if (!run || !isUnfinished(run.status)) throw hasEnded();
      return work(sql, run);
    });
  }

  /** Changes a run's status. The caller must hold the run's lock. */
  async move(
    sql: Transaction,
    project: ProjectIdentity,
    id: string,
    status: RunStatus,
    changes: Partial<RunRecord> = {},
  ): Promise<void> {
    const isEnd = !isUnfinished(status);
    await sql.repository(StoredRun).update({ id }, { status });
    await amendRun(sql, id, { ...changes, ...(isEnd && { finishedAt: new Date().toISOString() }) });
    const cause = changes.error ?? changes.blockedReasons?.join(', ');
    const outcome = cause ? `${status}: ${cause}` : status;
    await addTrace(sql, id, 'status', outcome, { at: Date.now() });
    if (isEnd) await closeApprovalsOf(sql, id, `Its run ended as ${outcome}`);
    if (isEnd) await sql.repository(StoredJob).delete({ runId: id });
    if (status === 'cancelled') await this.tasks.add(sql, 'cancel', id);
    await this.announce(sql, project, id, isEnd ? 'run.finished' : 'run.updated');
  }

  byId(id: string): Promise<StoredRun | null> {
    return this.database.repository(StoredRun).findOneBy({ id });
  }

  withContent(id: string): Promise<RunWithContent> {
    return this.database.repository(RunWithContent).findOneByOrFail({ id });
  }

  async describe(id: string, project: ProjectIdentity): Promise<Run> {
    const { database } = this;
    const run = await this.withContent(id);
    const stored = await database.repository(StoredTrace).find({ where: { runId: id }, order: { key: 'ASC' } });
    const traces = stored.map(({ trace }) => trace);
    return {
      ...toSummary(run),
      output: run.output,
      contextPack: run.contextPack,
      project: project.slug,
      trigger: (await database.repository(StoredTrigger).findOneByOrFail({ id: run.triggerId })).trigger,
      settings: run.record.settings,
      policyDecisions: traces.flatMap(({ type, payload }) => (type === 'policy' ? PolicyDecision.parse(payload) : [])),
      approvals: await approvalsOfRun(database, id),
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
