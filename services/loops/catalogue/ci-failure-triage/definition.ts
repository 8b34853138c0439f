import { defineLoop } from '../definition.ts';
import { postReport } from '../post-report.ts';
import { Payload } from './payload.ts';
import { triage } from './triage.ts';

export const ciFailureTriage = defineLoop({
  id: 'ci_failure_triage',
  version: 1,
  description: 'Finds the passage of a CI log that explains its failure, classifies it, and recalls earlier fixes.',
  riskLevel: 'medium',
  defaultMode: 'observe',
  triggers: ['manual', 'ci_failed'],
  capabilities: ['read_memory', 'read_repo', 'use_model', 'write_memory_proposal', 'write_github'],
  outputs: ['CI triage report', 'follow-up task proposal'],
  payload: Payload,
  task: ({ ciRun }) => `why CI fails and how it was fixed ${ciRun?.name ?? ''}`.trim(),
  steps: { triage, post: postReport },
});
