import { Injectable } from '@nestjs/common';
import {
  describeBytes,
  hasCode,
  messageOf,
  ProblemError,
  runnerQueueOf,
  type Fields,
  type GatedAction,
  type RunnerJob,
} from '#contracts';
import { redactSecrets } from '#contracts/secrets';
import { sha256 } from '#contracts/sha256';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { newSecret } from '#platform/ids';
import { RunnerHost } from '#platform/runner-host';
import { StoredApproval } from '../approvals/approval.entity.ts';
import { redacted } from '../redaction.ts';
import { Mirrors } from '../repositories/mirrors.ts';
import { Repositories } from '../repositories/repositories.ts';
import { addTrace } from '../runs/run-table.ts';
import { Runs } from '../runs/runs.ts';
import { BRANCH_PREFIX, describeDraft, type AgentRun, type Draft } from './draft.ts';
import { JobPart, StoredJob } from './entities.ts';
import { runsWithOpenJobs } from './job-table.ts';
import { concernsOf } from './judge.ts';
import { changesOf, commitPatch, packOf } from './patch.ts';

const PART_BYTES = 512 * 1024;
const MAX_ORDERS = 3;

type DraftAction = Extract<GatedAction, { type: 'run_agent' | 'push_draft' }>;
type RunRef = { runId: string; projectId: number };

/** Hands approved work to the runner, then checks and pushes what comes back. */
@Injectable()
export class Drafts {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly runner: RunnerHost,
    private readonly repositories: Repositories,
    private readonly mirrors: Mirrors,
    private readonly runs: Runs,
  ) {}

  unavailableReason(): string | undefined {
    return this.runner.unavailableReason();
  }

  /**
   * A job that waits in Temporal outlives embedded mode's runner and is not ordered again, so the runner must be
   * restarted for it.
   */
  async reachRunnerIfNeeded(): Promise<void> {
    const waiting = await runsWithOpenJobs(this.database);
    if (waiting.length > 0 && !this.unavailableReason()) await this.runner.reach();
  }

  /** Creates the run's job with a new ticket, which invalidates any earlier one. */
  async order(
    { runId, projectId }: RunRef,
    approvalId: string,
    action: AgentRun,
  ): Promise<{ ticket: string; taskQueue: string }> {
    const unavailableReason = this.unavailableReason();
    if (unavailableReason) throw new ProblemError('invalid_input', unavailableReason);
    const orders = ((await this.database.repository(StoredJob).findOneBy({ runId }))?.orders ?? 0) + 1;
    if (orders > MAX_ORDERS)
      throw new ProblemError(
        'invalid_input',
        `The runner took the job ${MAX_ORDERS} times, and gave no result. Check that it stays up and can reach the gateway at its MEMORY_URL.`,
      );
    await this.runner.reach();
    const { mirror } = await this.mirrors.current(await this.repositories.require(projectId, action.repository));
    const pack = await packOf(mirror, action.commit);
    const { MEMORY_DRAFT_DIFF_BYTES: mostPatchBytes, MEMORY_TEMPORAL_TASK_QUEUE: queue } = this.config.settings;
    const { body: task, commit, branch, checks } = action;
    const job: RunnerJob = { task, commit, branch, checks, mostPatchBytes, parts: Math.ceil(pack.length / PART_BYTES) };
    const ticket = newSecret();
    await this.runs.whileUnfinished(runId, async (sql) => {
      const jobs = sql.repository(StoredJob);
      await jobs.delete({ runId });
      await jobs.insert({ runId, approvalId, orders, ticketHash: sha256(ticket), job });
      for (let part = 0; part < job.parts; part++) {
        const bytes = pack.toString('base64', part * PART_BYTES, (part + 1) * PART_BYTES);
        await sql.repository(JobPart).insert({ runId, part, bytes });
      }
      await addTrace(sql, runId, 'runner', 'The runner has been given the task', { orders });
    });
    return { ticket, taskQueue: runnerQueueOf(queue) };
  }

  /**
   * The approval to run the agent covers pushing a change that touches nothing sensitive. Any other change is held for
   * review.
   */
  async carryOut(run: RunRef, action: DraftAction): Promise<Fields> {
    const jobs = this.database.repository(StoredJob);
    const job = await jobs.findOneBy({ runId: run.runId });
    if (!job?.result)
      throw new ProblemError(
        'not_found',
        'The runner returned no result for this run. Check its log, and replay the run.',
      );
    if ('failure' in job.result) throw new ProblemError('invalid_input', redactSecrets(job.result.failure).text);
    const { record: approval } = await this.database.repository(StoredApproval).findOneByOrFail({ id: job.approvalId });
    const ordered = approval.proposedAction as AgentRun;
    const { patch: encoded, checks, said, notes } = job.result;
    const [patch, maxBytes] = [Buffer.from(encoded, 'base64'), this.config.settings.MEMORY_DRAFT_DIFF_BYTES];
    if (patch.length > maxBytes)
      throw new ProblemError(
        'too_large',
        `The runner's patch is over ${describeBytes(maxBytes)}, and was thrown away. Split the issue, or raise MEMORY_DRAFT_DIFF_BYTES.`,
      );
    const draft: Draft = {
      title: ordered.title,
      issue: ordered.issue,
      branch: ordered.branch,
      state: 'unchanged',
      commit: null,
      paths: [],
      diff: '',
      concerns: [],
      said,
      notes,
      checks: (patch.length > 0 ? ordered.checks : []).map((command, index) => ({
        command,
        ...(checks[index] ?? { passed: false, ending: 'was not run', output: '' }),
      })),
    };
    if (patch.length > 0) {
      const repository = await this.repositories.require(run.projectId, ordered.repository);
      const { mirror } = await this.mirrors.current(repository);
      const commit = await commitPatch(mirror, patch, {
        base: ordered.commit,
        message: ordered.title,
        at: approval.createdAt,
      });
      const { files, diff } = await changesOf(mirror, commit, 2 * maxBytes);
      Object.assign(draft, {
        state: 'held',
        commit,
        diff,
        paths: files.map(({ path }) => path),
        concerns: concernsOf(files),
      });
      if (action.type === 'push_draft' ? action.commit === commit : draft.concerns.length === 0) {
        const body = action.type === 'push_draft' ? action.body : describeDraft(draft);
        Object.assign(draft, { state: 'pushed' }, await this.publish(run, draft, { ...action, commit, body }));
      }
    }
    await jobs.update({ runId: run.runId }, { draft: redacted(draft) });
    const { state, branch, commit, url } = draft;
    return { state, branch, commit, url };
  }

  private async publish(
    { runId, projectId }: RunRef,
    { checks }: Draft,
    { repository: remote, branch, commit, title, body }: DraftAction,
  ): Promise<Pick<Draft, 'url' | 'leftBecause'>> {
    const repository = await this.repositories.require(projectId, remote);
    const { mirror } = await this.mirrors.current(repository);
    const base = await mirror.defaultBranch();
    if (!branch.startsWith(BRANCH_PREFIX) || branch === base)
      throw new ProblemError(
        'forbidden',
        `A draft cannot be pushed to ${branch}. It needs a new branch whose name starts with ${BRANCH_PREFIX}.`,
      );
    await this.runs.whileUnfinished(runId, (sql) => addTrace(sql, runId, 'action', `Pushing ${branch}`));
    await mirror.pushNewBranch(repository.url, this.repositories.tokenOf(repository), { branch, commit });
    if (!checks.every(({ passed }) => passed)) return { leftBecause: 'A check failed.' };
    if (repository.url.startsWith('file:')) return { leftBecause: 'The repository is connected as a folder.' };
    try {
      const github = await this.repositories.githubFor(projectId, remote);
      const request = { title, body: redactSecrets(body).text, head: branch, base };
      return await github.openDraft(request, runId);
    } catch (error) {
      if (hasCode(error, 'unavailable') || hasCode(error, 'rate_limited')) throw error;
      return { leftBecause: messageOf(error) };
    }
  }
}
