import { defineLoop } from '../definition.ts';
import { Discussed, postReport, titleOf } from '../post-report.ts';
import { measure } from './measure.ts';

export const memoryEval = defineLoop({
  id: 'memory_eval',
  version: 1,
  description: "Asks the team's logged queries again, and reports on retrieval and on the loops, with the trend.",
  riskLevel: 'low',
  defaultMode: 'observe',
  triggers: ['manual', 'schedule', 'retriever_changed'],
  capabilities: ['read_memory', 'read_repo', 'write_report', 'write_github'],
  outputs: ['retrieval and context-quality metrics'],
  payload: Discussed,
  task: (payload) => titleOf(payload) ?? "the project's architecture, conventions and commands",
  steps: { measure, post: postReport },
});
