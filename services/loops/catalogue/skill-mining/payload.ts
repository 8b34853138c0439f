import { z } from 'zod';
import { PullRequest } from '../subjects.ts';

export const Payload = z.object({
  // GitHub always says whether it is merged. A pull request that is typed by hand is meant as an example to learn from.
  pullRequest: PullRequest.extend({ merged: z.boolean().default(true) }).optional(),
  diff: z.string().optional(),
  runId: z.string().optional(),
});
export type Payload = z.infer<typeof Payload>;
