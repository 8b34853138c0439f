import { z } from 'zod';
import { defineLoop } from '../definition.ts';
import { PullRequest } from '../subjects.ts';
import { mine } from './mine.ts';

const Payload = z.object({
  // GitHub always says whether it is merged. Who types one by hand means it as an example.
  pullRequest: PullRequest.extend({ merged: z.boolean().default(true) }).optional(),
  diff: z.string().optional(),
  runId: z.string().optional(),
});
export type Payload = z.infer<typeof Payload>;

export const skillMining = defineLoop({
  id: 'skill_mining',
  version: 1,
  description:
    "Finds recipes in successful runs, merged pull requests and agents' commands, and proposes them as skills.",
  riskLevel: 'medium',
  defaultMode: 'suggest_only',
  triggers: ['manual', 'run_succeeded', 'pull_request_merged'],
  capabilities: ['read_memory', 'read_repo', 'use_model', 'write_memory_proposal'],
  outputs: ['skill proposals'],
  payload: Payload,
  task: ({ pullRequest }) => pullRequest?.title || 'how to build, test and release this project',
  steps: { mine },
});
