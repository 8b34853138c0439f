import type { Codebase } from '#checkout/codebase';
import type {
  EvalRun,
  Fields,
  GatedAction,
  Output,
  PolicyDecision,
  ProposalStatus,
  RawInput,
  RunSummary,
} from '#contracts';
import type { Completion } from '#platform/language-model';
import type { Draft } from '../drafts/draft.ts';
import type { GitHub } from '../repositories/github.ts';

export const MEMORY_READS = [
  'search',
  'suggestMemories',
  'suggestForFiles',
  'listMemories',
  'getMemory',
  'findPairs',
  'anchoredMemories',
  'activityForService',
  'countStaleTellings',
  'listProposals',
  'proposalStatuses',
  'privatelyProposed',
  'projectStatus',
] as const;

/** What became of something that a loop wanted to file. */
export type Filing =
  { id: string; status: ProposalStatus } | { id: null; status: PolicyDecision['reason'] | ProposalStatus | 'refused' };

/** A loop's only way to anything outside its run. Each call is checked against the policy. */
export interface LoopCapabilities {
  read<Name extends (typeof MEMORY_READS)[number]>(name: Name, input: RawInput<Name>): Promise<Output<Name>>;

  /** The project's earlier runs, newest first, with the proposals that each was first to file. */
  history(): Promise<(RunSummary & { proposalIds: string[] })[]>;

  previousOutput(): Promise<Fields | undefined>;

  /** The output of one of the project's runs, if that run succeeded. */
  outputOf(runId: string): Promise<Fields | undefined>;

  /**
   * The commands of the project's latest sessions, without what anybody said. Show what you derive only to their
   * owners.
   */
  recordedCommands(): Promise<Output<'recordedCommands'>['sessions']>;

  /** This loop's runs whose output has these fields, newest first and without dry runs. */
  runsWith(fields: Fields, limit: number): Promise<{ id: string; createdAt: string; output: Fields }[]>;

  /** The default branch of the run's repository, freshly fetched. Null if none is connected, or it is empty. */
  code(): Promise<Codebase | null>;

  github(): Promise<Pick<GitHub, 'remote' | 'subject' | 'passedRuns'>>;

  /** The checks are the repository's own setting, so no payload chooses a command. */
  runner(): Promise<{ unavailableReason?: string; checks: string[] }>;

  /** The draft that the coding agent made after this run's approval, if there is one. */
  draft(): Promise<Draft | undefined>;

  /** Returns undefined unless a model is configured and the loop's budget of tokens has room for the call. */
  askModel(question: Omit<Completion, 'projectId' | 'feature' | 'mostTokens'>): Promise<string | undefined>;

  /**
   * Files a proposal in the ordinary queue. The run does not wait for it. With `privateTo`, only that person sees it
   * there.
   */
  propose(proposal: RawInput<'fileProposal'>, privateTo?: string): Promise<Filing>;

  saveEvalRun(run: EvalRun): Promise<string | null>;

  /** Files an approval, for which the run waits after this step. A loop never carries such an action out itself. */
  request(
    action: GatedAction,
    riskReason: string,
  ): Promise<{ approvalId: string | null; reason: PolicyDecision['reason'] }>;

  /**
   * Whether another run of this loop has asked for such an action on this issue, for this reason, and waits or was
   * answered.
   */
  hasAsked(action: Extract<GatedAction, { number: number }>, riskReason: string): Promise<boolean>;
}
