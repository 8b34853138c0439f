import { z } from 'zod';
import type { GatedAction } from '#contracts';
import { asBlock, asCode } from '#contracts/markdown';

export type AgentRun = Extract<GatedAction, { type: 'run_agent' }>;

export const BRANCH_PREFIX = 'memory/draft-';

const Concern = z.object({ area: z.string(), path: z.string(), evidence: z.string() });
export type Concern = z.infer<typeof Concern>;

export const Draft = z.object({
  /** A `held` draft waits for a person to read its diff. */
  state: z.enum(['unchanged', 'held', 'pushed']),
  /** The title, issue and branch are those that were approved. */
  title: z.string(),
  issue: z.int().optional(),
  branch: z.string(),
  commit: z.string().nullable(),
  paths: z.array(z.string()),
  diff: z.string(),
  concerns: z.array(Concern),
  /** The checks, `said` and `notes` are as the runner reported them. */
  checks: z.array(z.object({ command: z.string(), passed: z.boolean(), ending: z.string(), output: z.string() })),
  said: z.string(),
  notes: z.string(),
  url: z.string().optional(),
  /** This says why a branch that was pushed has no pull request. */
  leftBecause: z.string().optional(),
});
export type Draft = z.infer<typeof Draft>;

export const describeConcern = ({ area, path, evidence }: Concern): string =>
  `${area} in ${asCode(path)} (${asCode(evidence)})`;

/** Returns the body of the draft's pull request. */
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
