import { setTimeout as sleep } from 'node:timers/promises';
import { Controller } from '@nestjs/common';
import {
  actorOf,
  describeActor,
  normaliseRemote,
  parseInput,
  ProblemError,
  type CallContext,
  type Feature,
  type Input,
  type Output,
  type ProjectContext,
  type Run,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { blockPurges } from '#platform/purges/purges';
import { refuseUserModel, requireFound } from '../access.ts';
import { loopNamed } from '../catalogue/catalogue.ts';
import { ContextPacks } from '../context/context-packs.ts';
import { Projects } from '../projects.ts';
import { Repositories } from '../repositories/repositories.ts';
import { reasonsAgainstManual } from '../settings/resolve.ts';
import { Settings } from '../settings/settings.ts';
import { Temporal } from '../temporal/temporal.ts';
import {
  insertTrigger,
  leastTrust,
  payloadOf,
  triggerOf,
  withoutPurged,
  trustOf,
  type NewTrigger,
} from '../triggers/trigger-table.ts';
import { StoredRun } from './entities.ts';
import { addTrace, amendRun, toSummary } from './run-table.ts';
import { lockAdmission, Runs, type NewRun } from './runs.ts';

const MAX_WAIT_MS = 4 * 60_000;
const POLL_MS = 100;

@Controller()
export class RunsController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly settings: Settings,
    private readonly runs: Runs,
    private readonly packs: ContextPacks,
    private readonly repositories: Repositories,
    private readonly temporal: Temporal,
  ) {}

  @Handles('loopFeatures')
  feature(): Feature {
    return this.temporal.feature();
  }

  @Handles('runLoop')
  async run(
    { loop: name, fetch, dryRun, reason, wait, ...input }: Input<'runLoop'>,
    context: ProjectContext,
  ): Promise<Run> {
    const loop = loopNamed(name);
    const named = input.repository ? normaliseRemote(input.repository) : null;
    const github = fetch && (await this.repositories.githubFor(context.project.id, named));
    const fetched = fetch && (await github?.subject(fetch.kind, fetch.number));
    const event = {
      repository: github?.remote ?? named,
      payload: { ...input.payload, ...fetched?.payload },
      trust: leastTrust(trustOf(context.caller), fetched?.trust),
    };
    const id = await this.start(context, event, { loop, dryRun, reason });
    for (const deadline = Date.now() + MAX_WAIT_MS; wait && Date.now() < deadline; await sleep(POLL_MS)) {
      if (!['queued', 'running'].includes((await this.runs.byId(id))?.status ?? '')) break;
    }
    return this.runs.describe(id, context.project);
  }

  @Handles('replayRun')
  async replay({ id, dryRun, reason }: Input<'replayRun'>, { caller }: CallContext): Promise<Run> {
    const { projectId, triggerId, record } = requireFound(await this.runs.byId(id), 'run', caller, 'writer');
    const project = await this.projects.byId(projectId);
    const event = {
      repository: record.repository,
      payload: await payloadOf(this.database, triggerId),
      trust: leastTrust(trustOf(caller), record.trust),
    };
    const run = { loop: loopNamed(record.loopId), dryRun: dryRun || record.dryRun, reason, replayOf: id };
    return this.runs.describe(await this.start({ caller, project }, event, run), project);
  }

  @Handles('listRuns')
  async list(
    { loopId, status, cursor, limit }: Input<'listRuns'>,
    { project }: ProjectContext,
  ): Promise<Output<'listRuns'>> {
    const { rows, nextCursor } = await findPage(
      this.database.repository(StoredRun),
      { projectId: project.id, loopId: loopId && loopNamed(loopId).id, status },
      { cursor, limit },
    );
    return { runs: rows.map(toSummary), nextCursor };
  }

  @Handles('getRun')
  async get({ id }: Input<'getRun'>, { caller }: CallContext): Promise<Run> {
    const { projectId } = requireFound(await this.runs.byId(id), 'run', caller, 'reader');
    return this.runs.describe(id, await this.projects.byId(projectId));
  }

  @Handles('cancelRun')
  async cancel({ id, reason }: Input<'cancelRun'>, { caller }: CallContext): Promise<Run> {
    const project = await this.projects.byId(requireFound(await this.runs.byId(id), 'run', caller, 'writer').projectId);
    await this.runs.whileUnfinished(id, async (sql) => {
      await addTrace(sql, id, 'cancel', `Cancelled by ${describeActor(actorOf(caller))}${reason ? `: ${reason}` : ''}`);
      await this.runs.move(sql, project, id, 'cancelled');
    });
    return this.runs.describe(id, project);
  }

  @Handles('rateRun')
  async rate({ id, rating, note }: Input<'rateRun'>, context: CallContext): Promise<Run> {
    requireFound(await this.runs.byId(id), 'run', context.caller, 'writer');
    const by = actorOf(context.caller);
    await this.database.transaction(async (sql) => {
      await amendRun(sql, id, { feedback: { rating, note: note ?? null, by } });
      await addTrace(sql, id, 'feedback', `Rated ${rating} by ${describeActor(by)}`);
    });
    return this.get({ id }, context);
  }

  @Handles('packForLoop')
  async pack(
    { loop: name, runId, repository, ...size }: Input<'packForLoop'>,
    context: ProjectContext,
  ): Promise<Output<'packForLoop'>> {
    const run =
      runId === undefined ? undefined : requireFound(await this.runs.byId(runId), 'run', context.caller, 'reader');
    const loop = loopNamed(name);
    if (run && (run.projectId !== context.project.id || run.record.loopId !== loop.id))
      throw new ProblemError(
        'invalid_input',
        'That run belongs to another loop or project. Name the loop and project that "memory loops inspect" shows for it.',
      );
    const payload = run
      ? parseInput(loop.payload, await payloadOf(this.database, run.triggerId))
      : loop.payload.safeParse({}).data;
    const place = {
      projectId: context.project.id,
      repository: repository ? normaliseRemote(repository) : (run?.record.repository ?? null),
    };
    return this.packs.choose(this.projects.apiAs(context), loop, payload, place, size);
  }

  private async start(
    { caller, project }: ProjectContext,
    event: Required<Pick<NewTrigger, 'repository' | 'payload' | 'trust'>>,
    run: Pick<NewRun, 'loop' | 'dryRun' | 'reason' | 'replayOf'>,
  ): Promise<string> {
    refuseUserModel(project);
    parseInput(run.loop.payload, event.payload);
    this.temporal.requireUsable();
    const [requester, { repository }] = [actorOf(caller), event];
    const received = await triggerOf({ ...event, type: 'manual', source: describeActor(requester) });
    return this.database.transaction(async (sql) => {
      const incoming = withoutPurged(await blockPurges(sql, project.id), received);
      await lockAdmission(sql);
      await insertTrigger(sql, project.id, incoming);
      const settings = await this.settings.effective(run.loop, { projectId: project.id, repository }, sql);
      const blockedReasons = reasonsAgainstManual(settings, !!run.dryRun);
      return this.runs.create(sql, project, {
        ...run,
        trigger: incoming.trigger,
        repository,
        settings,
        requester,
        blockedReasons,
      });
    });
  }
}
