import { Controller } from '@nestjs/common';
import {
  describeWorker,
  needsReview,
  normaliseRemote,
  ProblemError,
  roleIn,
  Workspace,
  type Input,
  type Observation,
  type Outcome,
  type Output,
  type ProjectContext,
  type WorkspaceWarning,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Rpc } from '#platform/bus/rpc';
import { newId } from '#platform/ids';
import { redactSecrets, withRedactions } from '#contracts/secrets';
import { truncate, listed } from '#contracts/text';
import { coworkersOf, fromRoot } from './coworkers.ts';
import {
  findTarget,
  withHeartbeat,
  withEdits,
  withOutcome,
  isOpen,
  isSameWorker,
  isWithoutCheckout,
  withLabels,
  findCandidates,
  momentOf,
  newWorkspace,
  withCheckout,
  type Moment,
  type WorkspaceRecord,
} from './lifecycle.ts';
import { warningsOf } from './warnings.ts';
import { WorkspaceTable } from './workspace-table.ts';
import { WorkspaceUpkeep } from './workspace-upkeep.ts';

/**
 * Where writes need review, an agent's task still reaches others unreviewed, so it is cut to a length that can only
 * name the work.
 */
const MAX_UNREVIEWED_TASK_LENGTH = 120;
const PLACE = ['hostname', 'worktreePath'] as const;

@Controller()
export class WorkspacesController {
  constructor(
    private readonly table: WorkspaceTable,
    private readonly upkeep: WorkspaceUpkeep,
    private readonly rpc: Rpc,
  ) {}

  @Handles('reportWorkspace')
  async report(input: Input<'reportWorkspace'>, context: ProjectContext): Promise<Workspace> {
    const purged = await this.table.purged(context.project.id);
    const task = purged.erase(redacted(input.task));
    const seen = {
      ...withRemote(input),
      task: task && needsReview(context) ? truncate(task, MAX_UNREVIEWED_TASK_LENGTH) : task,
    };
    const moment = momentOf(seen, Date.now());
    const record = await this.table.change(context.project.id, withWriter(seen, context), (records, save) => {
      const known = findTarget(
        records.filter((record) => isSameWorker(record, seen)),
        moment,
      );
      return save(known, withHeartbeat(observed(known, seen, moment, context), moment));
    });
    return withRedactions(await this.withWarnings(record, context), secretsIn(input.task));
  }

  @Handles('heartbeatWorkspace')
  async heartbeat(input: Input<'heartbeatWorkspace'>, context: ProjectContext): Promise<Output<'heartbeatWorkspace'>> {
    const seen = withRemote(input);
    const moment = momentOf(seen, Date.now());
    const { own, candidates } = await this.table.change(
      context.project.id,
      withWriter(seen, context),
      async (records, save) => {
        const candidates = findCandidates(records, seen, input.guess);
        const chosen = candidates.length === 1 ? candidates[0] : undefined;
        // The other workspaces share this checkout, so its state applies to them. It does not show that their agents
        // are alive.
        for (const record of records.filter((record) => record !== chosen && record.status === 'active'))
          await save(record, withCheckout(record, seen, moment));
        return {
          candidates,
          own: chosen && (await save(chosen, withHeartbeat(withCheckout(chosen, seen, moment), moment))),
        };
      },
    );
    if (candidates.length > 1) {
      throw new ProblemError(
        'conflict',
        `You have several workspaces in this worktree: ${listed(candidates.map(describeWorker))}. Name one by its id or its session.`,
      );
    }
    return { workspace: own ? await this.withWarnings(own, context) : null };
  }

  @Handles('finishWorkspace')
  async finish(input: Input<'finishWorkspace'>, context: ProjectContext): Promise<Workspace> {
    const seen = withRemote(input);
    const moment = momentOf(seen, Date.now());
    // An unknown workspace is stored as finished, so that a start which arrives late cannot open it.
    const record = await this.table.change(context.project.id, withWriter(seen, context), (records, save) => {
      const ofSession = records.filter((record) => isSameWorker(record, seen));
      const known = findTarget(ofSession, moment) ?? ofSession[0];
      return save(known, withOutcome(observed(known, seen, moment, context), outcomeOf(input, context), moment));
    });
    return this.withSummaryProposal(await this.withWarnings(record, context), input, context);
  }

  @Handles('closeWorkspace')
  async close(input: Input<'closeWorkspace'>, context: ProjectContext): Promise<Workspace> {
    const { project, caller } = context;
    const found = await this.table.byId(project.id, input.id);
    if (!found)
      throw new ProblemError(
        'not_found',
        `Project ${project.slug} has no such workspace. "memory agent status" lists them.`,
      );
    if (found.writerId !== caller.person && roleIn(caller, project) !== 'admin')
      throw new ProblemError(
        'forbidden',
        `This workspace belongs to ${found.writerId}. Ask them, or an admin, to finish it.`,
      );
    const record = await this.table.changeInWorktreeOf(project.id, found, (records, save) => {
      const current = records.find(({ id }) => id === found.id) ?? found;
      // The caller may be on another machine, so the current time is converted to the workspace's own clock.
      const now = Date.now();
      const observed = current.heardAt + (isOpen(current) ? Math.max(0, now - Date.parse(current.lastHeartbeatAt)) : 0);
      const moment = { observed, sent: observed, instant: new Date(now).toISOString() };
      return save(current, {
        ...withOutcome(current, outcomeOf(input, context), moment),
        pushed: input.pushed ?? current.pushed,
      });
    });
    return this.withSummaryProposal(toWorkspace(record, [], context), input, context);
  }

  @Handles('listWorkspaces')
  async list(input: Input<'listWorkspaces'>, context: ProjectContext): Promise<Output<'listWorkspaces'>> {
    const { id, slug } = context.project;
    const [{ records, nextCursor }, active] = await Promise.all([this.table.page(id, input), this.table.active(id)]);
    const warnings = warningsOf(active, Date.now());
    const about = (record: WorkspaceRecord) => warnings.filter(({ workspaceIds }) => workspaceIds.includes(record.id));
    return {
      project: slug,
      workspaces: records.map((it) => toWorkspace(it, about(it), context)),
      warnings,
      nextCursor,
    };
  }

  @Handles('findCoworkers')
  async findCoworkers(
    { paths, asker = {} }: Input<'findCoworkers'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'findCoworkers'>> {
    const purged = await this.table.purged(project.id);
    const who = {
      ...purged.eraseFields(asker, PLACE),
      repository: asker.repository && normaliseRemote(asker.repository),
      writerId: caller.person,
    };
    const wanted = paths?.length
      ? paths.map((path) => purged.eraseText(fromRoot(path, asker.worktreePath)))
      : undefined;
    return { coworkers: coworkersOf(await this.table.active(project.id), who, wanted, Date.now()) };
  }

  @Handles('briefOnWorkspaces')
  async brief(input: Input<'briefOnWorkspaces'>, context: ProjectContext): Promise<Output<'briefOnWorkspaces'>> {
    const [{ coworkers }, records] = await Promise.all([
      this.findCoworkers({ asker: input.asker }, context),
      this.table.lastFinished(context.project.id, input.finished, input.branch),
    ]);
    return { coworkers, finished: records.map((record) => toWorkspace(record, [], context)) };
  }

  @Handles('announceEdit')
  async announceEdit(input: Input<'announceEdit'>, context: ProjectContext): Promise<Output<'announceEdit'>> {
    const asker = withWriter(withRemote(input), context);
    const purged = await this.table.purged(context.project.id);
    const paths = purged.erase(input.paths.map((path) => fromRoot(path, input.worktreePath)).filter(isInsideRoot));
    const moment = momentOf(input, Date.now());
    const own = await this.table.change(context.project.id, asker, async (records, save) => {
      const record = records.find((it) => it.agentSessionId === asker.agentSessionId && isOpen(it));
      if (record) await save(record, withEdits(record, paths, moment));
      return record;
    });
    // This is read after the write, so that if two agents announce at once, at least one learns of the other.
    const others = (await this.table.active(context.project.id, asker.repository, paths)).filter(
      ({ id }) => id !== own?.id,
    );
    const active = own ? [own, ...others] : others;
    const coworkers = coworkersOf(active, purged.eraseFields(asker, PLACE), paths, Date.now()).filter(
      ({ id }) => id !== own?.id,
    );
    return { workspaceId: own?.id ?? null, coworkers };
  }

  /**
   * A summary would reach every briefing, so where writes need review an agent's summary is proposed as a memory
   * instead.
   */
  private async withSummaryProposal(
    workspace: Workspace,
    { summary }: Outcome,
    context: ProjectContext,
  ): Promise<Workspace> {
    const reply = withRedactions(workspace, secretsIn(summary));
    if (!summary || !needsReview(context)) return reply;
    const action = { type: 'add', memory: { text: summary, type: 'implementation' } } as const;
    const reason = `An agent's summary of its work in ${workspace.id}.`;
    const { id } = await this.rpc.call('fileProposal', { action, reason, evidence: [] }, context);
    return { ...reply, proposalId: id };
  }

  private async withWarnings(record: WorkspaceRecord, context: ProjectContext): Promise<Workspace> {
    this.upkeep.expireIfOverdue(record);
    const active = record.status === 'active' ? await this.table.active(context.project.id, record.repository) : [];
    return toWorkspace(record, warningsOf(active, Date.now(), record.id), context);
  }
}

const redacted = (text: string | undefined): string | undefined => text && redactSecrets(text).text;
const secretsIn = (text = ''): number => redactSecrets(text).redactions;
const outcomeOf = ({ status, summary, mergedCommit }: Outcome, context: ProjectContext): Outcome => ({
  status,
  summary: needsReview(context) ? undefined : redacted(summary),
  mergedCommit,
});
const isInsideRoot = (path: string): boolean => !/^(?:$|\/|\.\.(?:\/|$))/.test(path);

function withRemote<Place extends { repository: string }>(place: Place): Place {
  return { ...place, repository: normaliseRemote(place.repository) };
}

function withWriter<Place>(place: Place, { caller }: ProjectContext): Place & { writerId: string } {
  return { ...place, writerId: caller.person };
}

function observed(
  known: WorkspaceRecord | undefined,
  seen: Observation,
  moment: Moment,
  { project, caller }: ProjectContext,
): WorkspaceRecord {
  const record =
    known ?? newWorkspace({ id: newId('w'), project: project.slug, writerId: caller.person }, seen, moment);
  const named = withLabels(record, seen, moment);
  return isWithoutCheckout(seen) ? named : withCheckout(named, seen, moment);
}

function toWorkspace(record: WorkspaceRecord, warnings: WorkspaceWarning[], { project }: ProjectContext): Workspace {
  return Workspace.parse({
    ...record,
    project: project.slug,
    editedFiles: record.edits.map(({ path }) => path),
    warnings,
  });
}
