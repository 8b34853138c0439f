import { defineLoop } from '../definition.ts';
import { postReport } from '../post-report.ts';
import { Payload, review } from './review.ts';

export const reviewerDrift = defineLoop({
  id: 'reviewer_drift_detection',
  version: 1,
  description: 'Holds a diff against the remembered rules and architecture, and says what a reviewer should look at.',
  riskLevel: 'medium',
  defaultMode: 'suggest_only',
  triggers: ['manual', 'pull_request_opened', 'pull_request_updated'],
  capabilities: ['read_memory', 'read_repo', 'use_model', 'write_memory_proposal', 'write_github'],
  outputs: ['review report', 'architecture memory proposal'],
  payload: Payload,
  task: ({ pullRequest }) => pullRequest?.title.trim() || 'conventions, architecture and rules for changing the code',
  steps: {
    review,
    post: ({ payload: { pullRequest }, ...context }) =>
      postReport({ ...context, payload: pullRequest?.number ? { pullRequest: { number: pullRequest.number } } : {} }),
  },
});
