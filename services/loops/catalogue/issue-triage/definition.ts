import { defineLoop } from '../definition.ts';
import { Issue, IssuePayload } from '../subjects.ts';
import { readIssue } from './issue-text.ts';
import { publish, triage } from './triage.ts';

const Payload = IssuePayload(
  Issue.refine(
    ({ title, body }) => title.trim() || body.trim(),
    'needs a title or a body. Pass --issue NUMBER, or a payload such as {"title": "…", "body": "…"}',
  ),
);

export const issueTriage = defineLoop({
  id: 'agent_ready_issue_triage',
  version: 1,
  description: 'Says what an issue lacks, rates its risk, finds its likely files and tests, and proposes a task pack.',
  riskLevel: 'low',
  defaultMode: 'suggest_only',
  triggers: ['manual', 'issue_labeled', 'issue_created'],
  capabilities: ['read_memory', 'read_repo', 'use_model', 'write_memory_proposal', 'write_github'],
  outputs: ['issue report', 'task-pack proposal'],
  payload: Payload,
  task({ issue }) {
    const { title, prose, code } = readIssue(issue);
    return `${title}\n${prose || code}`.trim() || 'how issues are worked on';
  },
  steps: { triage, publish },
});
