import { defineLoop } from '../definition.ts';
import { Discussed, postReport, titleOf } from '../post-report.ts';
import { inspect } from './inspect.ts';

export const memoryHygiene = defineLoop({
  id: 'memory_hygiene',
  version: 1,
  description: 'Finds duplicate, contradictory, outdated, doubtful and related memories, and proposes what to do.',
  riskLevel: 'medium',
  defaultMode: 'suggest_only',
  triggers: ['manual', 'schedule', 'memory_changed'],
  capabilities: ['read_memory', 'read_repo', 'use_model', 'write_memory_proposal', 'write_github'],
  outputs: ['hygiene report', 'merge, deprecate and link proposals'],
  payload: Discussed,
  task: (payload) => titleOf(payload) ?? 'conventions for writing, tagging and retiring memories',
  steps: { inspect, post: postReport },
});
