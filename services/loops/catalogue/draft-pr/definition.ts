import { defineLoop } from '../definition.ts';
import { Issue, IssuePayload } from '../subjects.ts';
import { plan, report, review } from './steps.ts';

export const draftPr = defineLoop({
  id: 'draft_pr',
  version: 1,
  description: 'After approval, has a coding agent draft a change for an issue, and opens a draft pull request.',
  riskLevel: 'high',
  defaultMode: 'draft_output',
  triggers: ['manual', 'agent_ready_issue'],
  capabilities: [
    ...(['read_memory', 'read_repo', 'use_model', 'write_memory_proposal'] as const),
    ...(['invoke_runner', 'run_command', 'create_branch', 'write_repo', 'write_github'] as const),
  ],
  outputs: ['draft pull request or branch', 'checks', 'memory proposals'],
  payload: IssuePayload(
    Issue.refine(
      ({ title }) => title.trim(),
      'needs a title. Pass --issue NUMBER, or a payload such as {"title": "…", "body": "…"}',
    ),
  ),
  task: ({ issue }) => `${issue.title}\n${issue.body}`,
  steps: { plan, review, report },
});
