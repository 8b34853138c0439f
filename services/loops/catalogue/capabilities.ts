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

  /** Of one of the project's runs that succeeded. */
  outputOf(runId: string): Promise<Fields | undefined>;

  /** Of the project's latest sessions, with nothing that anybody said in them. What comes of them is for their owners alone. */
  recordedCommands(): Promise<Output<'recordedCommands'>['sessions']>;

  /** This loop's runs whose output has these fields, newest first and without dry runs. */
  runsWith(fields: Fields, limit: number): Promise<{ id: string; createdAt: string; output: Fields }[]>;

  /** The default branch of the run's repository, freshly fetched. Null if none is connected, or it is empty. */
  code(): Promise<Codebase | null>;

  github(): Promise<Pick<GitHub, 'remote' | 'subject' | 'passedRuns'>>;

  /** The checks are the repository's own setting, so no payload chooses a command. */
  runner(): Promise<{ unavailableReason?: string; checks: string[] }>;

  /** What has come of this run's approval to run an agent. */
  draft(): Promise<Draft | undefined>;

  /** Nothing unless a model is configured, and the loop has a budget of tokens with room for the call. */
  askModel(question: Omit<Completion, 'projectId' | 'feature' | 'mostTokens'>): Promise<string | undefined>;

  /** It joins the ordinary queue, and never holds the run open. With `privateTo`, only that person sees it there. */
  propose(proposal: RawInput<'fileProposal'>, privateTo?: string): Promise<Filing>;

  saveEvalRun(run: EvalRun): Promise<string | null>;

  /** Files an approval, for which the run waits after this step. A loop never carries such an action out itself. */
  request(
    action: GatedAction,
    riskReason: string,
  ): Promise<{ approvalId: string | null; reason: PolicyDecision['reason'] }>;

  /** Whether another run of this loop has asked for the like on this issue, for this reason, and waits or was answered. */
  hasAsked(action: Extract<GatedAction, { number: number }>, riskReason: string): Promise<boolean>;
}
