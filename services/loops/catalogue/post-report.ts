import { z } from 'zod';
import type { StepContext, StepResult } from './definition.ts';

const Discussion = z.object({ number: z.int().min(1), title: z.string().optional() });

/** For a loop whose report may be posted on the issue or pull request that it was run for. */
export const Discussed = z.object({ issue: Discussion.optional(), pullRequest: Discussion.optional() });
export type Discussed = z.infer<typeof Discussed>;

export const titleOf = ({ issue, pullRequest }: Discussed): string | undefined => (pullRequest ?? issue)?.title;

export async function postReport({ payload, output, can }: StepContext<Discussed>): Promise<StepResult> {
  const number = (payload.pullRequest ?? payload.issue)?.number;
  if (!number) return {};
  const action = {
    type: 'github_comment',
    repository: (await can.github()).remote,
    number,
    body: String(output.report),
  } as const;
  return {
    output: {
      comment: { ...action, ...(await can.request(action, 'Whoever can read the repository will see the report.')) },
    },
  };
}
