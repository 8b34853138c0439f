import { Injectable } from '@nestjs/common';
import { describeAction, ProblemError } from '#contracts';
import { Database } from '#platform/database/database';
import { Drafts } from '../drafts/drafts.ts';
import { actionsNeededFor, decide } from '../policy.ts';
import { Repositories } from '../repositories/repositories.ts';
import { OpenRuns } from '../runs/open-runs.ts';
import { addTrace } from '../runs/run-table.ts';
import { Approvals, selectApprovals } from './approvals.ts';

/** Carries out what a person has approved. Each method may be called again after a crash. */
@Injectable()
export class ApprovedActions {
  constructor(
    private readonly database: Database,
    private readonly openRuns: OpenRuns,
    private readonly approvals: Approvals,
    private readonly repositories: Repositories,
    private readonly drafts: Drafts,
  ) {}

  async orderJob(runId: string, approvalId: string): Promise<{ ticket: string; taskQueue: string } | null> {
    const { action, projectId } = (await this.approved(runId, approvalId)) ?? {};
    return action?.type === 'run_agent'
      ? this.drafts.order({ runId, projectId: projectId! }, approvalId, action)
      : null;
  }

  async carryOut(runId: string, approvalId: string): Promise<void> {
    const approved = await this.approved(runId, approvalId);
    if (!approved) return;
    const { action, projectId } = approved;
    const result =
      action.type === 'run_agent' || action.type === 'push_draft'
        ? await this.drafts.carryOut({ runId, projectId }, action)
        : await (await this.repositories.githubFor(projectId, action.repository)).carryOut(action, approvalId);
    // Even if the run was cancelled meanwhile: it has happened.
    await this.database.transaction(async (sql) => {
      await this.approvals.amend(sql, approvalId, { result });
      await addTrace(sql, runId, 'action', `Done: ${describeAction(action)}`, result);
    });
  }

  /** What is done is what Postgres holds as approved, whatever woke the workflow. */
  private async approved(runId: string, approvalId: string) {
    const opened = await this.openRuns.unlessStopped(runId);
    const [row] = await selectApprovals(this.database, 'id = $1 AND run_id = $2', [approvalId, runId]);
    if (!opened || row?.record.status !== 'approved' || row.record.result) return undefined;
    const action = row.record.proposedAction;
    const standing = { ...opened.record, declared: opened.loop.capabilities };
    if (
      !action ||
      action.type === 'enable_loop' ||
      !actionsNeededFor(action).every((needed) => decide(needed, standing).allowed)
    )
      throw new ProblemError('forbidden', 'The policy does not allow the approved action.');
    return { action, projectId: opened.projectId };
  }
}
