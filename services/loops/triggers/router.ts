import { Injectable } from '@nestjs/common';
import type { Actor, ProjectIdentity, Routing, Trigger } from '#contracts';
import { Config } from '#platform/config';
import { Database, type Transaction } from '#platform/database/database';
import { blockPurges } from '#platform/purges/purges';
import { CATALOGUE } from '../catalogue/catalogue.ts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { LOOPS_ACTOR } from '../projects.ts';
import { StoredRun } from '../runs/entities.ts';
import { addTrace, amendRun, countRoutedInLastHour, lockQueuedRun } from '../runs/run-table.ts';
import { lockAdmission, Runs } from '../runs/runs.ts';
import { enabledScopeIn } from '../settings/resolve.ts';
import { Settings } from '../settings/settings.ts';
import { StoredTrigger } from './entities.ts';
import { insertTrigger, leastTrust, triggerOf, withoutPurged, type NewTrigger } from './trigger-table.ts';

/** A chain of runs that cause each other ends at this length. */
const MAX_CHAIN_LENGTH = 3;
/** This limit stops cycles that pass through GitHub or a person, where no chain of runs is visible. */
const MAX_RUNS_PER_HOUR = 12;

interface Options {
  /** If this is set, no other loop is considered. */
  loopId?: string;
  dryRun?: boolean;
  /** If this is true, a trigger that starts no run is not stored. The server's own events are too many to keep. */
  onlyIfUsed?: boolean;
  requester?: Actor;
  reason?: string;
}

type Decision = Routing['decisions'][number];

/** Decides which loops an event starts. */
@Injectable()
export class Router {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly runs: Runs,
  ) {}

  async route(project: ProjectIdentity, event: NewTrigger, options: Options = {}): Promise<Routing> {
    const received = await triggerOf(event);
    return this.database.transaction(async (sql) => {
      const incoming = withoutPurged(await blockPurges(sql, project.id), received);
      const { trigger, dedupeKey } = incoming;
      await lockAdmission(sql);
      const earlier = dedupeKey
        ? await sql.repository(StoredTrigger).findOneBy({ projectId: project.id, dedupeKey })
        : null;
      const plans = [];
      for (const loop of CATALOGUE.filter(({ id }) => id === (options.loopId ?? id))) {
        const earlierSkipReasons = [
          ...(earlier ? ['duplicate_trigger'] : []),
          ...(loop.payload.safeParse(event.payload).success ? [] : ['invalid_payload']),
        ];
        plans.push(await this.plan(sql, project, loop, trigger, earlierSkipReasons));
      }
      const eligible = plans.filter(({ decision }) => decision.eligible);
      if (!earlier && !options.dryRun && (eligible.length > 0 || !options.onlyIfUsed)) {
        await insertTrigger(sql, project.id, incoming);
        for (const { decision, ...run } of eligible) {
          if (decision.runId) await this.join(sql, decision.runId, trigger);
          else {
            const delaySeconds = trigger.type === 'schedule' ? 0 : this.config.settings.MEMORY_LOOP_COALESCE_SECONDS;
            decision.runId = await this.runs.create(sql, project, {
              ...run,
              trigger,
              delaySeconds,
              requester: options.requester ?? LOOPS_ACTOR,
              reason: options.reason,
            });
          }
        }
      }
      return {
        trigger: earlier?.trigger ?? trigger,
        duplicate: !!earlier,
        decisions: plans.map(({ decision }) => decision),
      };
    });
  }

  private async plan(
    sql: Transaction,
    project: ProjectIdentity,
    loop: LoopDefinition,
    trigger: Trigger,
    earlierSkipReasons: string[],
  ) {
    const repository =
      trigger.repository ??
      enabledScopeIn(await this.settings.rowsOf(loop.id, project.id, sql), project.id)?.repository ??
      null;
    const settings = await this.settings.effective(loop, { projectId: project.id, repository }, sql);
    const place = { projectId: project.id, loopId: loop.id, repository };
    const queued = await lockQueuedRun(sql, place, trigger.subject);
    const count = await countRoutedInLastHour(sql, place, trigger.subject);

    const skippedReasons = loop.triggers.includes(trigger.type)
      ? [
          ...earlierSkipReasons,
          // A queued run already counts against the budget, so joining it costs nothing.
          ...settings.blockedReasons.filter((reason) => !queued || reason !== 'runs_budget_exhausted'),
          ...(trigger.causedBy.includes(loop.id) || trigger.causedBy.length >= MAX_CHAIN_LENGTH
            ? ['caused_by_itself']
            : []),
          ...(!queued && trigger.type !== 'schedule' && count >= MAX_RUNS_PER_HOUR ? ['too_frequent'] : []),
        ]
      : ['unsupported_trigger'];
    const eligible = skippedReasons.length === 0;
    const runId = (eligible && queued) || null;
    const decision: Decision = {
      loopId: loop.id,
      eligible,
      skippedReasons,
      mode: settings.mode,
      runId,
      coalesced: runId !== null,
    };
    return { decision, loop, repository, settings };
  }

  /** Merges a trigger into a queued run, which takes the newest payload and the lowest trust of all its triggers. */
  private async join(sql: Transaction, runId: string, trigger: Trigger): Promise<void> {
    const runs = sql.repository(StoredRun);
    const { record } = await runs.findOneByOrFail({ id: runId });
    await runs.update({ id: runId }, { triggerId: trigger.id });
    await amendRun(sql, runId, {
      coalesced: record.coalesced + 1,
      triggerType: trigger.type,
      trust: leastTrust(record.trust, trigger.trust),
    });
    await addTrace(sql, runId, 'trigger', 'Later events about the same subject joined it');
  }
}
