import { Injectable } from '@nestjs/common';
import { hasCode, parseInput, type RunStatus } from '#contracts';
import { Database } from '#platform/database/database';
import { LanguageModel } from '#platform/language-model';
import { blockPurges } from '#platform/purges/purges';
import { approvalsOfRun } from '../approvals/approval-table.ts';
import { Approvals, isDue } from '../approvals/approvals.ts';
import { ContextPacks } from '../context/context-packs.ts';
import { Drafts } from '../drafts/drafts.ts';
import { hasJobResult } from '../drafts/job-table.ts';
import { Projects } from '../projects.ts';
import { Mirrors } from '../repositories/mirrors.ts';
import { Repositories } from '../repositories/repositories.ts';
import { reasonsToStop } from '../settings/resolve.ts';
import { Settings } from '../settings/settings.ts';
import { payloadOf } from '../triggers/trigger-table.ts';
import { RunCapabilities } from './capabilities.ts';
import type { RunRecord } from './entities.ts';
import { OpenRuns } from './open-runs.ts';
import { addOutput, addTrace, amendRun } from './run-table.ts';
import { Runs } from './runs.ts';

const CONTEXT_STEP = 'context';

/** This tells a workflow what to do next. */
export type Next = { step: string } | { job: string } | { carryOut: string } | { waitMs: number } | { hasEnded: true };

/**
 * Does the work of a run's workflow. Each method reads the run's current state, so it may be called again after a
 * crash.
 */
@Injectable()
export class Executor {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly settings: Settings,
    private readonly runs: Runs,
    private readonly openRuns: OpenRuns,
    private readonly approvals: Approvals,
    private readonly packs: ContextPacks,
    private readonly repositories: Repositories,
    private readonly mirrors: Mirrors,
    private readonly drafts: Drafts,
    private readonly model: LanguageModel,
  ) {}

  async advance(runId: string): Promise<Next> {
    const opened = await this.openRuns.byId(runId);
    if (!opened) return { hasEnded: true };
    const { loop, project } = opened;
    return this.runs
      .whileUnfinished(runId, async (sql, { status, record }): Promise<Next> => {
        const become = async (next: RunStatus, changes?: Partial<RunRecord>): Promise<void> => {
          if (next !== status) await this.runs.move(sql, project, runId, next, changes);
        };
        const end = async (next: RunStatus, changes?: Partial<RunRecord>): Promise<Next> => {
          await become(next, changes);
          return { hasEnded: true };
        };
        // Approvals are independent: one that waits, is rejected or fails does not hold back another.
        const approvals = await approvalsOfRun(sql, runId);
        const due = approvals.find(isDue);
        const step = [CONTEXT_STEP, ...Object.keys(loop.steps)].find((name) => !record.stepsDone.includes(name));
        if (!due) {
          const pending = approvals.find(({ status }) => status === 'pending');
          if (pending) {
            await become('waiting_for_approval');
            return { waitMs: Date.parse(pending.expiresAt) - Date.now() };
          }
          const failed = approvals.find(({ status }) => status === 'not_carried_out');
          if (failed) return end('failed', { error: failed.failure });
          const refused = approvals.find(({ result }) => !result);
          if (refused) return end('blocked', { blockedReasons: [`approval_${refused.status}`] });
          if (!step) return end('succeeded');
        }

        const settings = await this.settings.effective(
          loop,
          { projectId: project.id, repository: record.repository },
          sql,
        );
        const stopped = reasonsToStop(settings, record);
        if (stopped.length > 0) return end('blocked', { blockedReasons: stopped });
        // A run keeps the mode in which it began.
        await become(
          'running',
          status === 'queued' ? { startedAt: new Date().toISOString(), mode: settings.mode, settings } : {},
        );
        if (due?.proposedAction?.type === 'run_agent' && !(await hasJobResult(sql, runId))) return { job: due.id };
        return due ? { carryOut: due.id } : { step: step! };
      })
      .catch(unlessEnded({ hasEnded: true as const }));
  }

  async runStep(runId: string, name: string): Promise<void> {
    const opened = await this.openRuns.unlessStopped(runId);
    if (!opened || opened.record.stepsDone.includes(name)) return;
    const { loop, project, record, triggerId } = opened;
    const api = this.projects.apiFor(project, loop.id);
    const payload = parseInput(loop.payload, await payloadOf(this.database, triggerId));
    const { database, projects, runs, approvals, settings, repositories, mirrors, drafts, model } = this;
    const can = new RunCapabilities(
      { database, api, projects, runs, approvals, settings, repositories, mirrors, drafts, model },
      loop,
      record,
      project,
    );
    const { output, contextPack } = await runs.withContent(runId);
    const pack =
      contextPack ??
      (await this.packs.choose(api, loop, payload, { projectId: project.id, repository: record.repository }));
    let result;
    try {
      result = await loop.steps[name]?.({ runId, payload, output, pack, can });
    } finally {
      await can.close();
    }

    await runs.whileUnfinished(runId, async (sql, { record: { stepsDone, summary } }) => {
      // A step may have read purged text again, from the repository or from GitHub.
      const purged = await blockPurges(sql, project.id);
      await addOutput(sql, runId, purged.erase(result?.output ?? {}), pack);
      await amendRun(sql, runId, {
        stepsDone: [...stepsDone, name],
        summary: purged.erase(result?.summary) ?? summary,
      });
      const packed = `${pack.memories.length} memories in, ${pack.exclusions.length} left out, about ${pack.estimatedTokens} tokens`;
      await addTrace(
        sql,
        runId,
        name === CONTEXT_STEP ? 'context_pack' : 'step',
        name === CONTEXT_STEP ? packed : name,
      );
      if (result?.blocked) await runs.move(sql, project, runId, 'blocked', { blockedReasons: [result.blocked] });
    });
  }

  async noteRetry(runId: string, what: string, attempt: number, cause: string): Promise<void> {
    await this.runs
      .whileUnfinished(runId, (sql) => addTrace(sql, runId, 'retry', `${what} failed in attempt ${attempt}: ${cause}`))
      .catch(unlessEnded(undefined));
  }

  async end(runId: string, status: 'failed' | 'cancelled', error: string | null): Promise<void> {
    const run = await this.runs.byId(runId);
    const [project] = run ? await this.projects.find([run.projectId]) : [];
    if (project)
      await this.runs
        .whileUnfinished(runId, (sql) => this.runs.move(sql, project, runId, status, { error }))
        .catch(unlessEnded(undefined));
  }

  async failIfQueued(runId: string, error: string): Promise<boolean> {
    const status = (await this.runs.byId(runId))?.status;
    if (status === 'queued') await this.end(runId, 'failed', error);
    return status !== 'running' && status !== 'waiting_for_approval';
  }
}

const unlessEnded =
  <Value>(value: Value) =>
  (error: unknown): Value => {
    if (!hasCode(error, 'conflict')) throw error;
    return value;
  };
