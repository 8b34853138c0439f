import { Codebase } from '#checkout/codebase';
import {
  ProblemError,
  type EvalRun,
  type Fields,
  type GatedAction,
  type Output,
  type PolicyDecision,
  type ProjectIdentity,
  type RawInput,
  type RunSummary,
} from '#contracts';
import type { Database, Transaction } from '#platform/database/database';
import { insertIfNew } from '#platform/database/inserts';
import type { Completion, LanguageModel } from '#platform/language-model';
import type { Approvals } from '../approvals/approvals.ts';
import { MEMORY_READS, type Filing, type LoopCapabilities } from '../catalogue/capabilities.ts';
import type { LoopDefinition } from '../catalogue/definition.ts';
import type { Draft } from '../drafts/draft.ts';
import type { Drafts } from '../drafts/drafts.ts';
import { StoredJob } from '../drafts/entities.ts';
import { actionsNeededFor, decide, type Action } from '../policy.ts';
import { LOOPS_PERSON, type Api, type Projects } from '../projects.ts';
import type { GitHub } from '../repositories/github.ts';
import type { Mirrors } from '../repositories/mirrors.ts';
import type { Repositories } from '../repositories/repositories.ts';
import type { Settings } from '../settings/settings.ts';
import { ProposalLink, type RunRecord } from './entities.ts';
import { earlierRuns, runsWithOutput, wasAskedBefore } from './history.ts';
import { addCost, addTrace } from './run-table.ts';
import type { Runs } from './runs.ts';

export interface Dependencies {
  database: Database;
  api: Api;
  projects: Projects;
  runs: Runs;
  approvals: Approvals;
  settings: Settings;
  repositories: Repositories;
  mirrors: Mirrors;
  drafts: Drafts;
  model: LanguageModel;
}

/** Implements the capabilities of one run. Each method asks the policy first, and throws if the run has ended. */
export class RunCapabilities implements LoopCapabilities {
  readonly #dependencies: Dependencies;
  readonly #loop: LoopDefinition;
  readonly #run: RunRecord;
  readonly #project: ProjectIdentity;
  #code?: Promise<Codebase | null>;

  constructor(dependencies: Dependencies, loop: LoopDefinition, run: RunRecord, project: ProjectIdentity) {
    [this.#dependencies, this.#loop, this.#run, this.#project] = [dependencies, loop, run, project];
  }

  async read<Name extends (typeof MEMORY_READS)[number]>(name: Name, input: RawInput<Name>): Promise<Output<Name>> {
    await this.#require(MEMORY_READS.includes(name) ? 'read_memory' : 'mutate_memory');
    return this.#dependencies.api(name, input);
  }

  async history(): Promise<(RunSummary & { proposalIds: string[] })[]> {
    await this.#require('read_memory');
    return earlierRuns(this.#dependencies.database, this.#project.id, this.#run);
  }

  async previousOutput(): Promise<Fields | undefined> {
    const previous = (await this.history()).find(
      ({ loopId, status, dryRun }) => loopId === this.#loop.id && status === 'succeeded' && !dryRun,
    );
    return previous && (await this.#dependencies.runs.withContent(previous.id)).output;
  }

  async outputOf(runId: string): Promise<Fields | undefined> {
    await this.#require('read_memory');
    const run = await this.#dependencies.runs.byId(runId);
    const isReadable = run?.projectId === this.#project.id && run.status === 'succeeded';
    return isReadable ? (await this.#dependencies.runs.withContent(runId)).output : undefined;
  }

  async recordedCommands(): Promise<Output<'recordedCommands'>['sessions']> {
    await this.#require('read_memory');
    return this.#dependencies.projects.recordedCommands(this.#project.id);
  }

  async runsWith(fields: Fields, limit: number): Promise<{ id: string; createdAt: string; output: Fields }[]> {
    await this.#require('read_memory');
    return runsWithOutput(this.#dependencies.database, this.#project.id, this.#run, fields, limit);
  }

  async code(): Promise<Codebase | null> {
    await this.#require('read_repo');
    const open = async (): Promise<Codebase | null> => {
      const repository = await this.#dependencies.repositories.find(this.#project.id, this.#run.repository);
      if (!repository) return null;
      const { mirror, head } = await this.#dependencies.mirrors.current(repository);
      return head ? Codebase.open(mirror.folder, repository.remote, head) : null;
    };
    return (this.#code ??= open());
  }

  async github(): Promise<Pick<GitHub, 'remote' | 'subject' | 'passedRuns'>> {
    await this.#require('read_repo');
    const github = await this.#dependencies.repositories.githubFor(this.#project.id, this.#run.repository);
    return {
      remote: github.remote,
      subject: (...given) => github.subject(...given),
      passedRuns: (of) => github.passedRuns(of),
    };
  }

  async runner(): Promise<{ unavailableReason?: string; checks: string[] }> {
    await this.#require('read_repo');
    const { checks } = await this.#dependencies.repositories.require(this.#project.id, this.#run.repository);
    return { unavailableReason: this.#dependencies.drafts.unavailableReason(), checks };
  }

  async draft(): Promise<Draft | undefined> {
    await this.#require('read_repo');
    const job = await this.#dependencies.database.repository(StoredJob).findOneBy({ runId: this.#run.id });
    return job?.draft ?? undefined;
  }

  async askModel(question: Omit<Completion, 'projectId' | 'feature' | 'mostTokens'>): Promise<string | undefined> {
    const { database, model, settings } = this.#dependencies;
    const { id, repository } = this.#run;
    const left = (await settings.effective(this.#loop, { projectId: this.#project.id, repository })).budgets.flatMap(
      ({ tokensLeft }) => tokensLeft ?? [],
    );
    if (left.length === 0 || !model.feature().available || !(await this.#decide('use_model')).allowed) return undefined;
    const reply = await model.complete({
      ...question,
      projectId: this.#project.id,
      feature: this.#loop.id,
      mostTokens: Math.min(...left),
    });
    // The cost is recorded even if the run was cancelled meanwhile, or cancelling would bypass the budget.
    await addCost(database, id, reply.tokens);
    if ('failure' in reply)
      await this.#record((sql) => addTrace(sql, id, 'model', `Went on without the language model: ${reply.failure}`));
    return 'text' in reply ? reply.text : undefined;
  }

  async propose(proposal: RawInput<'fileProposal'>, privateTo?: string): Promise<Filing> {
    const { allowed, reason } = await this.#decide('write_memory_proposal');
    if (!allowed && reason !== 'dry_run') return { id: null, status: reason };
    try {
      if (!allowed) {
        const { status } = await this.#dependencies.api('earlierProposal', {
          action: proposal.action,
          pair: proposal.pair,
        });
        return { id: null, status: status ?? reason };
      }
      const { id, status, type } = await (privateTo
        ? this.#dependencies.api('proposePrivately', { ...proposal, privateTo })
        : this.#dependencies.api('fileProposal', proposal));
      await this.#record(async (sql) => {
        const link = { id, projectId: this.#project.id, loopId: this.#loop.id, runId: this.#run.id };
        await insertIfNew(sql.repository(ProposalLink), link);
        await addTrace(sql, this.#run.id, 'memory_proposal', `${type} proposal ${id} is ${status}`, { proposalId: id });
      });
      return { id, status };
    } catch (error) {
      // The proposal queue may be full, or the memory may have been deleted meanwhile.
      if (!(error instanceof ProblemError) || !['conflict', 'not_found'].includes(error.code)) throw error;
      await this.#record((sql) => addTrace(sql, this.#run.id, 'memory_proposal', `Not filed: ${error.message}`));
      return { id: null, status: 'refused' };
    }
  }

  async saveEvalRun(run: EvalRun): Promise<string | null> {
    return (await this.#decide('write_report')).allowed
      ? (await this.#dependencies.api('saveEvalRun', { run })).id
      : null;
  }

  async request(
    action: GatedAction,
    riskReason: string,
  ): Promise<{ approvalId: string | null; reason: PolicyDecision['reason'] }> {
    for (const needed of actionsNeededFor(action)) {
      const { allowed, reason } = await this.#decide(needed);
      if (!allowed) return { approvalId: null, reason };
    }
    const requester = { kind: 'agent', name: LOOPS_PERSON, via: this.#loop.id } as const;
    const request = { loopId: this.#loop.id, runId: this.#run.id, action, riskReason, requester };
    return {
      approvalId: (await this.#record((sql) => this.#dependencies.approvals.file(sql, this.#project, request))).id,
      reason: 'allowed_by_mode',
    };
  }

  async hasAsked(action: Extract<GatedAction, { number: number }>, riskReason: string): Promise<boolean> {
    await this.#require('read_memory');
    return wasAskedBefore(this.#dependencies.database, this.#project.id, this.#run, action, riskReason);
  }

  /** The executor calls this once the step has ended. */
  async close(): Promise<void> {
    (await this.#code?.catch(() => null))?.close();
  }

  async #require(action: Action): Promise<void> {
    const { allowed, requiresApproval, reason } = await this.#decide(action);
    if (!allowed || requiresApproval)
      throw new ProblemError(
        'forbidden',
        `The policy does not let this run ${action} (${reason}). Check the loop's mode and the capabilities that it declares.`,
      );
  }

  async #decide(action: Action): Promise<PolicyDecision> {
    const decision = decide(action, { ...this.#run, declared: this.#loop.capabilities });
    const verdict = decision.allowed
      ? decision.requiresApproval
        ? 'needs approval'
        : 'allowed'
      : `refused (${decision.reason})`;
    await this.#record((sql) => addTrace(sql, this.#run.id, 'policy', `${action} ${verdict}`, decision));
    return decision;
  }

  #record<Result>(work: (sql: Transaction) => Promise<Result>): Promise<Result> {
    return this.#dependencies.runs.whileUnfinished(this.#run.id, work);
  }
}
