import { z } from 'zod';
import { unless } from '#contracts';
import type { LoopCapabilities } from './capabilities.ts';
import type { StepContext, StepResult } from './definition.ts';

const Discussion = z.object({ number: z.int().min(1), title: z.string().optional() });

/** The payload of a loop whose report may be posted on the issue or pull request that it was run for. */
export const Discussed = z.object({ issue: Discussion.optional(), pullRequest: Discussion.optional() });
export type Discussed = z.infer<typeof Discussed>;

export const titleOf = ({ issue, pullRequest }: Discussed): string | undefined => (pullRequest ?? issue)?.title;

/** Returns undefined if no repository is connected, or if it is only a local folder. */
export async function remoteOnGitHub(can: LoopCapabilities): Promise<string | undefined> {
  return (await can.github().catch(unless('not_found')))?.remote;
}

export const NOT_ON_GITHUB = { approvalId: null, reason: 'not_on_github' };

export async function postReport({ payload, output, can }: StepContext<Discussed>): Promise<StepResult> {
  const number = (payload.pullRequest ?? payload.issue)?.number;
  if (!number) return {};
  const repository = await remoteOnGitHub(can);
  if (!repository) return { output: { comment: NOT_ON_GITHUB } };
  const action = { type: 'github_comment', repository, number, body: String(output.report) } as const;
  return {
    output: {
      comment: { ...action, ...(await can.request(action, 'Whoever can read the repository will see the report.')) },
    },
  };
}
