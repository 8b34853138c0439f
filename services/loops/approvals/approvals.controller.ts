import { Controller } from '@nestjs/common';
import {
  actorOf,
  describeActor,
  normaliseRemote,
  ProblemError,
  type Approval,
  type CallContext,
  type Caller,
  type GatedAction,
  type Input,
  type Output,
  type ProjectContext,
  type ProjectIdentity,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database, type Transaction } from '#platform/database/database';
import { pageOf } from '#platform/database/pages';
import { requireFound, requireRole } from '../access.ts';
import { loopNamed } from '../catalogue/catalogue.ts';
import { Projects } from '../projects.ts';
import { lockRun } from '../runs/run-table.ts';
import { Settings } from '../settings/settings.ts';
import { TaskOutbox } from '../tasks/task-outbox.ts';
import { Schedules } from '../triggers/schedules.ts';
import { amendApproval, findApproval, newestApprovals } from './approval-table.ts';
import { Approvals, withDigest } from './approvals.ts';

type Pending = Approval & { proposedAction: GatedAction };

/** An edit may change an action's text or mode, but never its kind or its target. */
const FIXED_FIELDS = ['type', 'repository', 'loopId', 'scope', 'commit', 'branch', 'diff'];

@Controller()
export class ApprovalsController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly approvals: Approvals,
    private readonly settings: Settings,
    private readonly schedules: Schedules,
    private readonly tasks: TaskOutbox,
  ) {}

  @Handles('listApprovals')
  async list(
    { loopId, runId, status, cursor, limit }: Input<'listApprovals'>,
    { project }: ProjectContext,
  ): Promise<Output<'listApprovals'>> {
    const filters = { loopId: loopId && loopNamed(loopId).id, runId, status, cursor };
    const { rows, nextCursor } = pageOf(await newestApprovals(this.database, project.id, filters, limit + 1), limit);
    return { approvals: rows.map(({ approval }) => approval), nextCursor };
  }

  @Handles('getApproval')
  async get({ id }: Input<'getApproval'>, { caller }: CallContext): Promise<Approval> {
    return requireFound(await findApproval(this.database, id), 'approval', caller, 'reader').approval;
  }

  @Handles('approveAction')
  approve(input: Input<'approveAction'>, { caller }: CallContext): Promise<Approval> {
    return this.decide('approved', input, caller);
  }

  @Handles('rejectAction')
  reject(input: Input<'rejectAction'>, { caller }: CallContext): Promise<Approval> {
    return this.decide('rejected', input, caller);
  }

  @Handles('editAction')
  async edit({ id, proposedAction: changes, reason }: Input<'editAction'>, { caller }: CallContext): Promise<Approval> {
    const { loopId } = requireFound(await findApproval(this.database, id), 'approval', caller, 'operator').approval;
    if (typeof changes.cron === 'string') await this.schedules.check(loopNamed(loopId), changes.cron);
    return this.whilePending(id, caller, async (sql, project, approval) => {
      const before: Record<string, unknown> = approval.proposedAction;
      const fixed = FIXED_FIELDS.find((field) => field in changes && changes[field] !== before[field]);
      if (fixed)
        throw new ProblemError('invalid_input', `An edit cannot change an action's ${fixed}. Reject it instead.`);
      const edited = { ...withDigest({ ...before, ...changes }), edited: true };
      await amendApproval(sql, id, edited);
      const title = `Edited by ${describeActor(actorOf(caller))}${reason ? `: ${reason}` : ''}`;
      await this.approvals.publishChange(
        sql,
        project,
        { ...approval, ...edited },
        'approval.edited',
        title,
        actorOf(caller),
      );
    });
  }

  private decide(
    status: 'approved' | 'rejected',
    { id, reason, digest }: Input<'approveAction'>,
    caller: Caller,
  ): Promise<Approval> {
    const reviewer = actorOf(caller);
    return this.whilePending(id, caller, async (sql, project, approval) => {
      const { proposedAction: action, runId } = approval;
      if (digest !== undefined && digest !== approval.digest)
        throw new ProblemError('version_conflict', 'The action has been edited since you read it. Read it again.');
      await amendApproval(sql, id, {
        status,
        reviewer,
        decisionReason: reason ?? null,
        resolvedAt: new Date().toISOString(),
      });
      const title = `${status === 'approved' ? 'Approved' : 'Rejected'} by ${describeActor(reviewer)}${reason ? `: ${reason}` : ''}`;
      await this.approvals.publishChange(sql, project, approval, 'approval.decided', title, reviewer);
      if (runId) await this.tasks.add(sql, 'wake', runId);
      if (status !== 'approved' || action.type !== 'enable_loop') return;
      const scope = {
        projectId: action.scope === 'all' ? null : project.id,
        repository: action.repository ? normaliseRemote(action.repository) : null,
      };
      requireRole(caller, scope.projectId, 'operator');
      await this.settings.change(
        sql,
        action.loopId,
        scope,
        { enabled: true, mode: action.mode, cron: action.cron },
        reviewer,
        `Approval ${id}`,
      );
      await amendApproval(sql, id, { result: { enabled: true } });
    });
  }

  /** Runs `work` under the approval's lock, so that the approval is decided only once. */
  private async whilePending(
    id: string,
    caller: Caller,
    work: (sql: Transaction, project: ProjectIdentity, approval: Pending) => Promise<void>,
  ): Promise<Approval> {
    const found = requireFound(await findApproval(this.database, id), 'approval', caller, 'operator');
    const project = await this.projects.byId(found.projectId);
    return this.database.transaction(async (sql) => {
      if (found.approval.runId) await lockRun(sql, found.approval.runId);
      const read = async () =>
        requireFound(await findApproval(sql, id, { lock: true }), 'approval', caller, 'operator').approval;
      const { proposedAction, ...approval } = await read();
      if (approval.status !== 'pending' || !proposedAction)
        throw new ProblemError(
          'conflict',
          `This approval is already ${approval.status}. To get a new one, repeat the request or replay its run.`,
        );
      await work(sql, project, { ...approval, proposedAction });
      return read();
    });
  }
}
