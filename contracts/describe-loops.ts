import type { Approval, GatedAction, Loop } from './schemas/loop.ts';

/** Describes an action in one line, without the text that would be posted. */
export function describeAction(action: GatedAction): string {
  switch (action.type) {
    case 'enable_loop':
      return `enable ${action.loopId} in ${action.mode} mode for ${action.repository ?? (action.scope === 'all' ? 'all projects' : 'this project')}${action.cron ? `, on the schedule "${action.cron}"` : ''}`;
    case 'github_comment':
      return `comment on ${action.repository}#${action.number}`;
    case 'github_labels':
      return `label ${action.repository}#${action.number} with ${action.labels.join(', ')}`;
    case 'run_agent':
      return `run a coding agent on ${action.repository}, and push its change to ${action.branch} as a draft`;
    case 'push_draft':
      return `push ${action.commit.slice(0, 8)} to ${action.branch} in ${action.repository} as a draft`;
  }
}

/** Returns one sentence for each approved action of a run that was not carried out. */
export function describeUndone(approvals: Approval[]): string[] {
  return approvals
    .filter(({ status }) => status === 'not_carried_out')
    .map(({ proposedAction: action, failure }) => {
      const what = action ? describeAction(action) : 'an action that a purge has erased';
      return `Approved, but not carried out: ${what}. ${failure ?? ''}`.trim();
    });
}

export function describeBudget(
  budget: Loop['settings']['budgets'][number],
  count: (tokens: number) => string = String,
): string {
  const { scope, period, runs, runsLeft, tokens, tokensLeft } = budget;
  const parts = [
    runs !== null && `${runsLeft} of ${runs} runs`,
    tokens !== null && `${count(tokensLeft ?? 0)} of ${count(tokens)} tokens`,
  ];
  return `${parts.filter(Boolean).join(' and ')} left ${period === 'total' ? 'in all' : `this ${period}`} (${scope})`;
}

const BLOCKS: Record<string, string> = {
  kill_switch: 'the kill switch is on',
  loop_not_enabled: 'the loop is not enabled',
  paused: 'the loop is paused',
  runs_budget_exhausted: 'its budget of runs is used up',
  tokens_budget_exhausted: 'its budget of tokens is used up',
  approval_rejected: 'what it asked for was rejected',
  approval_expired: 'nobody decided in time on what it asked for',
  blocked_by_mode: "the loop's mode does not allow that action",
  low_trust: 'it was started by text from outside the team',
};

/** Says in words why a loop or a run is blocked. */
export const describeBlocks = (reasons: string[]): string =>
  reasons
    .map((reason) => (Object.hasOwn(BLOCKS, reason) ? BLOCKS[reason] : reason.replaceAll('_', ' ')))
    .join(', and ');
