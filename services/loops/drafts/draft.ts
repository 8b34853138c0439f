import type { GatedAction } from '#contracts';
import { asBlock, asCode } from '#contracts/markdown';
import type { Concern } from './judge.ts';

export type AgentRun = Extract<GatedAction, { type: 'run_agent' }>;

export const BRANCH_PREFIX = 'memory/draft-';

export interface Draft {
  /** `held` waits for a person to read the diff. */
  state: 'unchanged' | 'held' | 'pushed';
  /** These three are as they were approved. */
  title: string;
  issue?: number;
  branch: string;
  commit: string | null;
  paths: string[];
  diff: string;
  concerns: Concern[];
  /** As the runner reports them. */
  checks: { command: string; passed: boolean; ending: string; output: string }[];
  said: string;
  notes: string;
  url?: string;
  /** Why a branch that was pushed has no pull request. */
  leftBecause?: string;
}

export const describeConcern = ({ area, path, evidence }: Concern): string =>
  `${area} in ${asCode(path)} (${asCode(evidence)})`;

/** The body of its pull request. */
export function describeDraft({ issue, checks, concerns, said }: Draft): string {
  return [
    `A coding agent drafted this${issue ? ` for #${issue}` : ''}. Review it as you would a stranger's change.`,
    checks.length === 0 && 'No checks are configured for this repository, so none ran.',
    ...checks.map(({ command, passed, ending, output }) =>
      passed ? `- Passed: ${asCode(command)}` : `- Failed: ${asCode(command)} ${asCode(ending)}\n\n${asBlock(output)}`,
    ),
    concerns.length > 0 && `Sensitive: ${concerns.map(describeConcern).join('; ')}.`,
    said && `The agent's last words:\n\n${asBlock(said)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
