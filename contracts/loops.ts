/** Each mode allows a loop more than the one before it. */
export const LOOP_MODES = ['observe', 'suggest_only', 'draft_output', 'autonomous_safe'] as const;
export const TRUST_LEVELS = ['low', 'medium', 'high'] as const;
export const LOOP_SCOPES = ['all', 'project', 'repository'] as const;
export const DEFAULT_CRON = '0 3 * * *';
export const BUDGET_PERIODS = ['day', 'week', 'month', 'total'] as const;
export const UNFINISHED_STATUSES = ['queued', 'running', 'waiting_for_approval'] as const;
export const RUN_STATUSES = [...UNFINISHED_STATUSES, 'succeeded', 'failed', 'cancelled', 'blocked'] as const;
export const APPROVAL_STATUSES = [
  'pending',
  'approved',
  'rejected',
  'expired',
  'cancelled',
  'not_carried_out',
] as const;
export const TRIGGER_TYPES = [
  'manual',
  'schedule',
  'memory_changed',
  'retriever_changed',
  'run_succeeded',
  'repo_docs_changed',
  'ci_failed',
  'issue_created',
  'issue_labeled',
  'agent_ready_issue',
  'pull_request_opened',
  'pull_request_updated',
  'pull_request_merged',
] as const;

export type LoopMode = (typeof LOOP_MODES)[number];
export type Trust = (typeof TRUST_LEVELS)[number];
export type RunStatus = (typeof RUN_STATUSES)[number];
export type TriggerType = (typeof TRIGGER_TYPES)[number];

export const GITHUB_WEBHOOK_PATH = '/webhooks/github';
