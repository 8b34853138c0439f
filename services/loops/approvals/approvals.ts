import { Injectable } from '@nestjs/common';
import { describeAction, GatedAction, parseInput, type Actor, type Approval, type ProjectIdentity } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { Outbox } from '#platform/bus/outbox';
import { Config } from '#platform/config';
import type { Transaction } from '#platform/database/database';
import { values } from '#platform/database/inserts';
import { newId } from '#platform/ids';
import { redacted } from '../redaction.ts';
import { addTrace } from '../runs/run-table.ts';
import { TaskOutbox } from '../tasks/task-outbox.ts';
import { findSameRequest } from './approval-table.ts';
import { StoredApproval } from './approval.entity.ts';

interface Request extends Pick<Approval, 'loopId' | 'runId' | 'riskReason' | 'requester'> {
  action: GatedAction;
}

/**
 * Validates and redacts an action and puts its fields in a fixed order, so that the digest covers exactly what is
 * carried out.
 */
export function withDigest(given: object): { proposedAction: GatedAction; digest: string } {
  const proposedAction = parseInput(GatedAction, redacted(given));
  return { proposedAction, digest: sha256(JSON.stringify(proposedAction)).slice(0, 16) };
}

/** An approval is due if it has been approved and not yet carried out. */
export const isDue = ({ status, result }: Approval): boolean => status === 'approved' && !result;

@Injectable()
export class Approvals {
  constructor(
    private readonly config: Config,
    private readonly outbox: Outbox,
    private readonly tasks: TaskOutbox,
  ) {}

  /**
   * Files a request for approval. If the same request is pending, or its run has made it before, it returns that one.
   */
  async file(sql: Transaction, project: ProjectIdentity, { action, ...request }: Request): Promise<Approval> {
    const { proposedAction, digest } = withDigest(action);
    const earlier = await findSameRequest(sql, project.id, { digest, runId: request.runId });
    if (earlier) return earlier;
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
    const record = redacted({ ...approval, askedFor: digest });
    await sql
      .repository(StoredApproval)
      .insert(values({ id: approval.id, projectId: project.id, runId: approval.runId, record }));
    if (this.config.settings.MEMORY_APPROVAL_WEBHOOK_URL) await this.tasks.add(sql, 'announce', approval.id);
    await this.publishChange(
      sql,
      project,
      approval,
      'approval.requested',
      `Asked to ${describeAction(proposedAction)}`,
    );
    return approval;
  }

  /** Records the change in the run's trace and publishes it on the project's event stream. */
  async publishChange(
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
