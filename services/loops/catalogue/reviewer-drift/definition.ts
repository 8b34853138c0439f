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
    // Every push starts a review, and one that found nothing is not worth a person's approval.
    async post({ payload, ...context }) {
      const number = payload.pullRequest?.number;
      const hasFindings = (context.output.findings as unknown[]).length > 0;
      return number && hasFindings ? postReport({ ...context, payload: { pullRequest: { number } } }) : {};
    },
  },
});
