import { Injectable } from '@nestjs/common';
import { describeAction, ProblemError, unless, type Fields, type GatedAction } from '#contracts';
import { Database } from '#platform/database/database';
import { Drafts } from '../drafts/drafts.ts';
import { actionsNeededFor, decide } from '../policy.ts';
import { Repositories } from '../repositories/repositories.ts';
import { OpenRuns } from '../runs/open-runs.ts';
import { addTrace, lockRun } from '../runs/run-table.ts';
import { Runs } from '../runs/runs.ts';
import { isWorthARetry } from '../temporal/retries.ts';
import { amendApproval, findApproval, idsNotCarriedOut } from './approval-table.ts';
import { isDue } from './approvals.ts';
import { withLease } from './lease.ts';

/** Carries out what a person has approved. Each method may be called again after a crash. */
@Injectable()
export class ApprovedActions {
  constructor(
    private readonly database: Database,
    private readonly runs: Runs,
    private readonly openRuns: OpenRuns,
    private readonly repositories: Repositories,
    private readonly drafts: Drafts,
  ) {}

  async orderJob(runId: string, approvalId: string): Promise<{ ticket: string; taskQueue: string } | null> {
    const { action, projectId } = (await this.approved(runId, approvalId)) ?? {};
    return action?.type === 'run_agent'
      ? this.drafts.order({ runId, projectId: projectId! }, approvalId, action)
      : null;
  }

  /** A permanent failure is stored with the approval, and the run goes on to its other approvals. */
  carryOut(runId: string, approvalId: string): Promise<void> {
    return withLease(this.database, approvalId, async (renew) => {
      const approved = await this.approved(runId, approvalId);
      if (!approved) return;
      const { action, digest, projectId } = approved;
      let result: Fields;
      try {
        if (action.type === 'run_agent' || action.type === 'push_draft')
          result = await this.drafts.carryOut({ runId, projectId }, action);
        else {
          const github = await this.repositories.githubFor(projectId, action.repository);
          // Another run may have given up on this action although GitHub had taken it, with only its replies lost.
          const earlierTries = await idsNotCarriedOut(this.database, projectId, digest);
          result = await github.carryOut(action, [approvalId, ...earlierTries], renew);
        }
      } catch (error) {
        if (!(error instanceof ProblemError) || isWorthARetry(error.code)) throw error;
        return this.recordFailure(runId, approvalId, action, error.message);
      }
      // The result is recorded even if the run was cancelled meanwhile, because the action has happened.
      await this.database.transaction(async (sql) => {
        await lockRun(sql, runId);
        await amendApproval(sql, approvalId, { status: 'approved', result, failure: null });
        await addTrace(sql, runId, 'action', `Done: ${describeAction(action)}`, result);
      });
    });
  }

  /** A run that has ended meanwhile has already closed its approvals. */
  private async recordFailure(runId: string, approvalId: string, action: GatedAction, failure: string): Promise<void> {
    await this.runs
      .whileUnfinished(runId, async (sql) => {
        await amendApproval(sql, approvalId, { status: 'not_carried_out', failure });
        await addTrace(sql, runId, 'action', `Not done: ${describeAction(action)}. ${failure}`);
      })
      .catch(unless('conflict'));
  }

  /** Reads the approved action from Postgres, so that a stray signal to the workflow cannot carry out anything else. */
  private async approved(runId: string, approvalId: string) {
    const opened = await this.openRuns.unlessStopped(runId);
    const approval = (await findApproval(this.database, approvalId))?.approval;
    if (!opened || approval?.runId !== runId || !isDue(approval)) return undefined;
    const { proposedAction: action, digest } = approval;
    const policyContext = { ...opened.record, declared: opened.loop.capabilities };
    if (
      !action ||
      action.type === 'enable_loop' ||
      !actionsNeededFor(action).every((needed) => decide(needed, policyContext).allowed)
    )
      throw new ProblemError(
        'forbidden',
        `The policy does not allow the approved action in this run. Check the run's mode and trust with "memory loops inspect ${runId}".`,
      );
    return { action, digest, projectId: opened.projectId };
  }
}
