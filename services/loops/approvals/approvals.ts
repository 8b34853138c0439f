import { Injectable } from '@nestjs/common';
import { describeAction, GatedAction, parseInput, type Actor, type Approval, type ProjectIdentity } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { Outbox } from '#platform/bus/outbox';
import { Config } from '#platform/config';
import type { Sql, Transaction } from '#platform/database/database';
import { newId } from '#platform/ids';
import { redactedJson } from '../rows.ts';
import { TaskOutbox } from '../runs/task-outbox.ts';
import { addTrace } from '../runs/run-table.ts';

export interface ApprovalRow {
  key: number;
  projectId: number;
  /** `askedFor` is the digest before any edit. */
  record: Approval & { askedFor: string };
}

interface Request extends Pick<Approval, 'loopId' | 'runId' | 'riskReason' | 'requester'> {
  action: GatedAction;
}

/** An approval's status in SQL: it expires by the clock, whether or not anything has noticed. */
export const STATUS = `CASE WHEN record->>'status' = 'pending' AND (record->>'expiresAt')::timestamptz <= now() THEN 'expired' ELSE record->>'status' END`;

/** `clauses` is what follows WHERE. */
export function selectApprovals(sql: Sql, clauses: string, values: unknown[]): Promise<ApprovalRow[]> {
  return sql.query(
    `SELECT key, project_id AS "projectId", record || jsonb_build_object('status', ${STATUS}) AS record FROM loops.approvals WHERE ${clauses}`,
    values,
  );
}

export function toApproval({ record }: ApprovalRow): Approval {
  const approval: Approval & { askedFor?: string } = { ...record };
  delete approval.askedFor;
  return approval;
}

/** Validated, redacted and with its fields in one order, so that the digest is of exactly what is carried out. */
export function bound(given: unknown): { proposedAction: GatedAction; digest: string } {
  const proposedAction = parseInput(GatedAction, JSON.parse(redactedJson(given)));
  return { proposedAction, digest: sha256(JSON.stringify(proposedAction)).slice(0, 16) };
}

/** It has been approved, and has yet to be carried out. */
export const isDue = ({ status, result }: Approval): boolean => status === 'approved' && !result;
const DUE = `record->>'status' = 'approved' AND record->>'result' IS NULL`;

/** When a run ends, none of its approvals may go on looking as if it will be carried out. */
export async function closeApprovalsOf(sql: Sql, runId: string, failure: string): Promise<void> {
  const close = (condition: string, changes: Partial<Approval>) =>
    sql.query(`UPDATE loops.approvals SET record = record || $2 WHERE run_id = $1 AND ${condition}`, [
      runId,
      redactedJson({ ...changes, failure }),
    ]);
  await close(`${STATUS} = 'pending'`, { status: 'cancelled', resolvedAt: new Date().toISOString() });
  await close(DUE, { status: 'not_carried_out' });
}

@Injectable()
export class Approvals {
  constructor(
    private readonly config: Config,
    private readonly outbox: Outbox,
    private readonly tasks: TaskOutbox,
  ) {}

  /** If the same request waits, or its run has made it before, that one is given back. */
  async file(sql: Transaction, project: ProjectIdentity, { action, ...request }: Request): Promise<Approval> {
    const { proposedAction, digest } = bound(action);
    const [earlier] = await selectApprovals(
      sql,
      `project_id = $1 AND record->>'askedFor' = $2 AND (run_id = $3 OR (run_id IS NULL AND $3::text IS NULL AND ${STATUS} = 'pending'))`,
      [project.id, digest, request.runId],
    );
    if (earlier) return toApproval(earlier);
    const now = Date.now();
    const approval: Approval = {
      id: newId('a'),
      status: 'pending',
      proposedAction,
      digest,
      edited: false,
      ...request,
      reviewer: null,
      decisionReason: null,
      result: null,
      failure: null,
      resolvedAt: null,
      createdAt: new Date(now).toISOString(),
      expiresAt: new Date(now + this.config.settings.MEMORY_APPROVAL_HOURS * 3_600_000).toISOString(),
    };
    await sql.query('INSERT INTO loops.approvals (id, project_id, run_id, record) VALUES ($1, $2, $3, $4)', [
      approval.id,
      project.id,
      approval.runId,
      redactedJson({ ...approval, askedFor: digest }),
    ]);
    if (this.config.settings.MEMORY_APPROVAL_WEBHOOK_URL) await this.tasks.add(sql, 'announce', approval.id);
    await this.tell(sql, project, approval, 'approval.requested', `Asked to ${describeAction(proposedAction)}`);
    return approval;
  }

  async amend(sql: Sql, id: string, changes: Partial<Approval>): Promise<void> {
    await sql.query('UPDATE loops.approvals SET record = record || $2 WHERE id = $1', [id, redactedJson(changes)]);
  }

  /** On the run's timeline and the project's event stream. */
  async tell(
    sql: Transaction,
    project: ProjectIdentity,
    { id, runId, digest }: Approval,
    type: 'approval.requested' | 'approval.edited' | 'approval.decided',
    title: string,
    by?: Actor,
  ): Promise<void> {
    if (runId) await addTrace(sql, runId, 'approval', title, { approvalId: id, digest, by });
    await this.outbox.add(sql, {
      type,
      projectId: project.id,
      project: project.slug,
      memoryIds: [],
      approvalId: id,
      runId: runId ?? undefined,
    });
  }
}
