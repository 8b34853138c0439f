import { z } from 'zod';
import { defineLoop } from '../definition.ts';
import { refresh } from './refresh.ts';

export const contextPackRefresh = defineLoop({
  id: 'context_pack_refresh',
  version: 1,
  description: 'Reads the repository, and proposes memories of its commands, conventions, architecture and modules.',
  riskLevel: 'low',
  defaultMode: 'suggest_only',
  triggers: ['manual', 'repo_docs_changed', 'memory_changed'],
  capabilities: ['read_memory', 'read_repo', 'use_model', 'write_memory_proposal'],
  outputs: ['context pack diff', 'memory proposals', 'stale warnings'],
  payload: z.object({}),
  task: () => 'commands to build, test and check; conventions and rules; architecture and module map',
  steps: { refresh },
});
