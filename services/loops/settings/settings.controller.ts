import { setTimeout as sleep } from 'node:timers/promises';
import { Controller } from '@nestjs/common';
import {
  actorOf,
  normaliseRemote,
  ProblemError,
  type CallContext,
  type GatedAction,
  type Input,
  type Loop,
  type Output,
  type ProjectContext,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { hasRole, refuseUserModel, requireRole } from '../access.ts';
import { Approvals } from '../approvals/approvals.ts';
import { CATALOGUE, loopNamed } from '../catalogue/catalogue.ts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { Schedules } from '../triggers/schedules.ts';
import { scopeName, type Scope, type Setting } from './resolve.ts';
import { KILL_SWITCH, Settings } from './settings.ts';

type Change = Input<'disableLoop'>;

@Controller()
export class SettingsController {
  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly approvals: Approvals,
    private readonly schedules: Schedules,
  ) {}

  @Handles('listLoops')
  async list(input: Input<'listLoops'>, context: ProjectContext): Promise<Output<'listLoops'>> {
    return { loops: await Promise.all(CATALOGUE.map((loop) => this.describe(loop, input, context))) };
  }

  @Handles('getLoop')
  async get(input: Input<'getLoop'>, context: ProjectContext): Promise<Output<'getLoop'>> {
    const loop = loopNamed(input.loop);
    const described = await this.describe(loop, input, context);
    const { enabled, cron } = described.settings;
    // Settings must stay readable while Temporal is unavailable.
    const next =
      enabled &&
      cron &&
      (await Promise.race([this.schedules.nextTime(cron).catch(() => null), sleep(2000, null, { ref: false })]));
    return {
      ...described,
      nextRunAt: next ? next.toISOString() : null,
      audit: await this.settings.audit(loop.id, context.project.id),
    };
  }

  @Handles('enableLoop')
  async enable(input: Input<'enableLoop'>, context: ProjectContext): Promise<Output<'enableLoop'>> {
    const { caller, project } = context;
    const [loop, scope] = [loopNamed(input.loop), scopeOf(input, context)];
    const { cron, mode = (await this.settings.effective(loop, scope)).mode } = input;
    await this.schedules.check(loop, cron);
    if (input.explicitUserApproval && caller.kind === 'person' && hasRole(caller, scope.projectId, 'operator'))
      return { ...(await this.change(input, context, { enabled: true, mode, cron })), approval: null };

    const action: GatedAction = {
      type: 'enable_loop',
      loopId: loop.id,
      mode,
      scope: scopeName(scope),
      repository: scope.repository ?? undefined,
      cron,
    };
    const riskReason = `A loop of ${loop.riskLevel} risk would run unattended.${input.reason ? ` ${input.reason}` : ''}`;
    const approval = await this.database.transaction((sql) =>
      this.approvals.file(sql, project, {
        loopId: loop.id,
        runId: null,
        action,
        riskReason,
        requester: actorOf(caller),
      }),
    );
    return { ...(await this.describe(loop, input, context)), approval };
  }

  @Handles('disableLoop')
  disable(input: Input<'disableLoop'>, context: ProjectContext): Promise<Loop> {
    return this.change(input, context, { enabled: false });
  }

  @Handles('pauseLoop')
  pause(input: Input<'pauseLoop'>, context: ProjectContext): Promise<Loop> {
    if (input.until && Date.parse(input.until) <= Date.now())
      throw new ProblemError('invalid_input', `until: ${input.until} has already passed. Give a time in the future.`);
    return this.change(input, context, { pausedUntil: input.until });
  }

  @Handles('budgetLoop')
  budget(input: Input<'budgetLoop'>, context: ProjectContext): Promise<Loop> {
    const { runs = null, tokens = null, period } = input;
    const budget = runs === null && tokens === null ? null : { runs, tokens, period, setAt: new Date().toISOString() };
    return this.change(input, context, { budget });
  }

  @Handles('getKillSwitch')
  async killSwitch(): Promise<Output<'getKillSwitch'>> {
    return { enabled: await this.settings.isKilled(), audit: await this.settings.audit(KILL_SWITCH, null) };
  }

  @Handles('setKillSwitch')
  async setKillSwitch(
    { enabled, reason }: Input<'setKillSwitch'>,
    { caller }: CallContext,
  ): Promise<Output<'setKillSwitch'>> {
    requireRole(caller, null, 'operator');
    if (!enabled && caller.kind !== 'person')
      throw new ProblemError('forbidden', 'Only a person may turn the kill switch off. Ask the person you work for.');
    const everywhere = { projectId: null, repository: null };
    await this.database.transaction((sql) =>
      this.settings.change(sql, KILL_SWITCH, everywhere, { enabled }, actorOf(caller), reason),
    );
    return this.killSwitch();
  }

  private async change(input: Change, context: ProjectContext, change: Setting): Promise<Loop> {
    const [loop, scope] = [loopNamed(input.loop), scopeOf(input, context)];
    requireRole(context.caller, scope.projectId, 'operator');
    await this.database.transaction((sql) =>
      this.settings.change(sql, loop.id, scope, change, actorOf(context.caller), input.reason),
    );
    return this.describe(loop, input, context);
  }

  private async describe(
    loop: LoopDefinition,
    { repository }: { repository?: string },
    { project }: ProjectContext,
  ): Promise<Loop> {
    const { id, version, description, riskLevel, defaultMode, triggers, capabilities, outputs } = loop;
    const settings = await this.settings.effective(loop, {
      projectId: project.id,
      repository: repository ? normaliseRemote(repository) : null,
    });
    const rows = repository ? [] : await this.settings.rowsOf(id, project.id);
    const enabledRepositories = rows.flatMap((row) => (row.value.enabled && row.repository) || []);
    return {
      id,
      version,
      description,
      riskLevel,
      defaultMode,
      triggers,
      capabilities,
      outputs,
      enabledRepositories,
      settings,
    };
  }
}

function scopeOf(
  { repository, scope = repository ? 'repository' : 'project' }: Change,
  { project }: ProjectContext,
): Scope {
  refuseUserModel(project);
  if ((scope === 'repository') !== !!repository)
    throw new ProblemError(
      'invalid_input',
      'The scope "repository" needs a repository, and the other scopes take none. Change the scope or the repository.',
    );
  return {
    projectId: scope === 'all' ? null : project.id,
    repository: repository ? normaliseRemote(repository) : null,
  };
}
