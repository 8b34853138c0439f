import { defineLoop } from '../definition.ts';
import { mine } from './mine.ts';
import { Payload } from './payload.ts';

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
