import { Controller } from '@nestjs/common';
import { Any } from 'typeorm';
import type { Input, Output, ProjectIdentity, PurgeCounts, Trace } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database, type Transaction } from '#platform/database/database';
import { values } from '#platform/database/inserts';
import { PurgeSweeper, type Sweep } from '#platform/purges/purge-sweeper';
import type { PurgedText } from '#platform/purges/purged-text';
import { sweepTable } from '#platform/purges/sweep-table';
import { eraseActionsOf } from '../approvals/approval-table.ts';
import { StoredApproval } from '../approvals/approval.entity.ts';
import { Projects } from '../projects.ts';
import { StoredAuditEntry } from '../settings/entities.ts';
import { TriggerWithPayload } from '../triggers/entities.ts';
import { withoutPurged } from '../triggers/trigger-table.ts';
import { ProposalLink, RunWithContent, StoredTrace, type RunRecord, type StoredRun } from './entities.ts';
import { isUnfinished } from './run-table.ts';
import { Runs } from './runs.ts';

const ERASED = 'A purge erased its content.';
/** Pages are small, because a payload may be a whole log. */
const TRIGGERS_PER_PAGE = 5;
const RUNS_PER_PAGE = 20;

/** Erases purged text from triggers, runs, approvals and the reasons for settings. */
@Controller()
export class PurgesController extends PurgeSweeper {
  constructor(
    database: Database,
    private readonly projects: Projects,
    private readonly runs: Runs,
  ) {
    super('loops', database);
  }

  @Handles('purgeInLoops')
  purge(input: Input<'purgeInLoops'>): Promise<Output<'purgeInLoops'>> {
    return this.answer(input);
  }

  protected async sweep(sweep: Sweep): Promise<PurgeCounts> {
    const [project] = await this.projects.find([sweep.projectId]);
    if (!project) return {};
    // Triggers are erased last: after a crash, their text must still lead to the runs that were made from it.
    const triggerIds = await this.sweepTriggers({ ...sweep, isDryRun: true });
    const runs = await this.sweepRuns(sweep, project, triggerIds);
    if (!sweep.isDryRun) {
      await this.sweepReasons(sweep);
      if (triggerIds.size > 0) await this.sweepTriggers(sweep);
    }
    return { runs, triggers: triggerIds.size };
  }

  /** Returns the ids of the triggers that held purged text. */
  private async sweepTriggers({ projectId, purged, isDryRun }: Sweep): Promise<Set<string>> {
    const ids = new Set<string>();
    await sweepTable(
      this.database,
      TriggerWithPayload,
      { where: { projectId }, orderBy: 'key', pageSize: TRIGGERS_PER_PAGE },
      async ({ key, trigger, payloadJson, dedupeKey }, sql) => {
        const stored = { trigger, payloadJson, dedupeKey: dedupeKey ?? undefined };
        const erased = withoutPurged(purged, stored);
        if (erased === stored) return false;
        ids.add(trigger.id);
        if (!isDryRun) await sql.repository(TriggerWithPayload).update({ key }, values(erased));
        return true;
      },
    );
    return ids;
  }

  /** A run's output may hold the text cut short or paraphrased, so the whole output is erased. */
  private async sweepRuns(sweep: Sweep, project: ProjectIdentity, triggerIds: Set<string>): Promise<number> {
    const { projectId, purged, memoryIds, proposalIds, createdAt, isDryRun } = sweep;
    const purgedIds = new Set(memoryIds);
    const proposers = await this.database.repository(ProposalLink).findBy({ projectId, id: Any(proposalIds) });
    const proposerIds = new Set(proposers.map(({ runId }) => runId));
    return sweepTable(
      this.database,
      RunWithContent,
      { where: { projectId }, orderBy: 'key', pageSize: RUNS_PER_PAGE },
      async (run, sql) => {
        const { id: runId, status, triggerId, record, output, contextPack: pack } = run;
        // A step that is under way may have read a purged memory.
        const mayHaveRead =
          status === 'running' && record.createdAt <= createdAt && purgedIds.size + proposalIds.length > 0;
        const traces = await sql.repository(StoredTrace).findBy({ runId });
        const approvals = await sql.repository(StoredApproval).findBy({ runId });
        const content = [output, pack, approvals.map((approval) => approval.record.proposedAction)];
        const isAffected =
          mayHaveRead ||
          triggerIds.has(triggerId) ||
          proposerIds.has(runId) ||
          containsAnyId([output, pack], purgedIds) ||
          purged.erase(content, { keys: true }) !== content ||
          eraseInRecord(purged, record) !== record ||
          traces.some(({ trace }) => eraseInTrace(purged, trace) !== trace);
        if (isAffected && !isDryRun) await this.eraseRun(sql, project, run, traces, purged);
        return isAffected;
      },
    );
  }

  private async eraseRun(
    sql: Transaction,
    project: ProjectIdentity,
    run: StoredRun,
    traces: StoredTrace[],
    purged: PurgedText,
  ): Promise<void> {
    const { id } = run;
    const record = { ...eraseInRecord(purged, run.record), summary: ERASED };
    await sql.repository(RunWithContent).update({ id }, { output: {}, contextPack: null, record });
    for (const { digest, trace } of traces) {
      const erased = eraseInTrace(purged, trace);
      if (erased !== trace) await sql.repository(StoredTrace).update({ runId: id, digest }, values({ trace: erased }));
    }
    await eraseActionsOf(sql, id);
    if (isUnfinished(run.status)) await this.runs.move(sql, project, id, 'cancelled', { error: ERASED });
  }

  /** Erases purged text from what people wrote when they decided an approval or changed a setting. */
  private async sweepReasons({ projectId, purged }: Sweep): Promise<void> {
    const rows = { where: { projectId }, orderBy: 'key' } as const;
    await sweepTable(this.database, StoredApproval, rows, async ({ key, record }, sql) => {
      const erased = purged.eraseFields(record, ['riskReason', 'decisionReason', 'result', 'failure']);
      if (erased === record) return false;
      await sql.repository(StoredApproval).update({ key }, values({ record: erased }));
      return true;
    });
    await sweepTable(this.database, StoredAuditEntry, rows, async ({ key, entry }, sql) => {
      const erased = purged.eraseFields(entry, ['reason']);
      if (erased === entry) return false;
      await sql.repository(StoredAuditEntry).update({ key }, values({ entry: erased }));
      return true;
    });
  }
}

/** A run stores a memory's id beside anything that it keeps of that memory, so the id is enough to find it. */
function containsAnyId(value: unknown, ids: Set<string>): boolean {
  if (typeof value === 'string') return ids.has(value);
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, item]) => ids.has(key) || containsAnyId(item, ids));
}

function eraseInRecord(purged: PurgedText, record: RunRecord): RunRecord {
  const erased = purged.eraseFields(record, ['subject', 'reason', 'summary', 'error', 'blockedReasons']);
  const feedback = record.feedback && purged.eraseFields(record.feedback, ['note']);
  return feedback === record.feedback ? erased : { ...erased, feedback };
}

/** A policy decision consists of fixed words, and would not parse if one were erased. */
function eraseInTrace(purged: PurgedText, trace: Trace): Trace {
  return trace.type === 'policy' ? trace : purged.eraseFields(trace, ['title', 'payload']);
}
