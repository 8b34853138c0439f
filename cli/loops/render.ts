import type { Approval, AuditEntry, Loop, LoopPack, Run } from '#contracts';
import { describeActor } from '#contracts/citation';
import { describeAction, describeBudget, describeUndone } from '#contracts/describe-loops';
import { counted, fields, minuteOf, oneLine, plain, styled, table } from '../render/terminal.ts';

/** The text is indented, so that it cannot pose as part of the output around it. */
const quoted = (text: string): string => plain(text).replace(/^/gm, '  | ');

export function stateOf({ settings: { enabled, pausedUntil, blockedReasons }, enabledRepositories }: Loop): string {
  if (!enabled)
    return enabledRepositories.length > 0 ? `enabled only for ${enabledRepositories.join(', ')}` : 'disabled';
  if (pausedUntil) return `paused until ${minuteOf(pausedUntil)}`;
  return blockedReasons.length > 0 ? `held back (${blockedReasons.join(', ')})` : 'enabled';
}

export function renderLoop(loop: Loop): string {
  const { id, description, riskLevel, triggers, capabilities, outputs, settings } = loop;
  return fields({
    loop: `${id}: ${description}`,
    state: stateOf(loop),
    mode: settings.mode,
    risk: riskLevel,
    triggers: triggers.join(', '),
    schedule: settings.cron,
    budget: settings.budgets.map((budget) => describeBudget(budget)).join('; '),
    capabilities: capabilities.join(', '),
    outputs: outputs.join('; '),
  });
}

export function renderAudit(audit: AuditEntry[]): string {
  const rows = audit.map(({ at, actor, scope, repository, change, reason }) => [
    minuteOf(at),
    describeActor(actor),
    repository ?? scope,
    JSON.stringify(change),
    reason ?? '',
  ]);
  return rows.length > 0 ? `\n\n${table(['when', 'who', 'scope', 'change', 'reason'], rows)}` : '';
}

export function renderApproval(approval: Approval): string {
  const { id, status, proposedAction: action, runId, reviewer, decisionReason, result } = approval;
  const head = fields({
    approval: `${id} is ${status.replaceAll('_', ' ')}${approval.edited ? ' (edited)' : ''}`,
    action: action ? describeAction(action) : 'erased by a purge',
    title: action && 'title' in action && action.title,
    checks: action && 'checks' in action && (action.checks.join('; ') || 'none'),
    risk: approval.riskReason,
    'asked by': `${describeActor(approval.requester)}${runId ? ` in ${runId}` : ''}`,
    expires: status === 'pending' && minuteOf(approval.expiresAt),
    digest: status === 'pending' && approval.digest,
    'decided by': reviewer && `${describeActor(reviewer)}${decisionReason ? `: ${decisionReason}` : ''}`,
    because: approval.failure,
    result: result && JSON.stringify(result),
  });
  if (status !== 'pending' || !action || !('body' in action)) return head;
  return [head, quoted(action.body), ...('diff' in action ? ['', quoted(action.diff)] : [])].join('\n');
}

export function renderRun(run: Run): string {
  const { trigger, output, feedback } = run;
  const waiting = run.approvals.find(({ status }) => status === 'pending');
  const head = fields({
    run: `${run.id} of ${run.loopId} in ${run.project}${run.replayOf ? `, a replay of ${run.replayOf}` : ''}`,
    status: `${run.status}${run.dryRun ? ' (dry run: nothing was filed)' : ''}`,
    because: run.error ?? run.blockedReasons.join(', '),
    mode: run.mode,
    trigger: `${trigger.type} from ${trigger.source}${run.coalesced > 0 ? `, for ${counted(run.coalesced + 1, 'event')}` : ''}`,
    reason: run.reason,
    cost: run.cost.tokens > 0 && counted(run.cost.tokens, 'token'),
    summary: !output.report && run.summary,
    feedback: feedback && [feedback.rating, feedback.note].filter(Boolean).join(': '),
  });
  const undone = describeUndone(run.approvals).map(oneLine);
  const next = waiting
    ? `memory loops approve ${waiting.id}`
    : undone.length > 0
      ? `memory loops replay ${run.id}`
      : run.proposalIds.length > 0 && `memory loops memory-proposals --project ${run.project} --run-id ${run.id}`;
  const unfiled = (
    Array.isArray(output.proposals)
      ? (output.proposals as { id: string | null; action?: object; status: string }[])
      : []
  )
    .filter(({ id }) => id === null)
    .map(({ action, status }) => `Would propose (${status}): ${action ? oneLine(JSON.stringify(action)) : 'a change'}`);
  return [
    head,
    typeof output.report === 'string' && quoted(output.report),
    unfiled.join('\n'),
    undone.join('\n'),
    waiting && renderApproval(waiting),
    // The next step comes last, since a report or a task may fill several screens.
    next && fields({ next }),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function renderTimeline({ traces, createdAt }: Run): string {
  const rows = traces.map(({ at, type, title }) => [
    `+${((Date.parse(at) - Date.parse(createdAt)) / 1000).toFixed(1)} s`,
    type,
    title,
  ]);
  return `${styled('bold', `Timeline from ${minuteOf(createdAt)}`)}\n${table(['after', 'what', 'details'], rows)}`;
}

export function renderPack({
  task,
  tokenBudget,
  estimatedTokens,
  instructions,
  memories,
  exclusions,
  warnings,
  diff,
}: LoopPack): string {
  const rows = [
    ...instructions.map(({ path, estimatedTokens, reason }) => ['in', path, String(estimatedTokens), reason, '']),
    ...[...memories, ...exclusions].map(({ memoryId, estimatedTokens, reason, summary }, index) => [
      index < memories.length ? 'in' : 'out',
      memoryId,
      String(estimatedTokens),
      reason,
      summary,
    ]),
  ];
  const head = fields({
    task,
    size: `about ${estimatedTokens} of ${tokenBudget} tokens`,
    changes:
      diff &&
      `${diff.addedMemoryIds.length} added, ${diff.removedMemoryIds.length} removed, ${diff.changedMemoryIds.length} changed since ${diff.previousRunId}`,
    warnings: warnings.join(' '),
  });
  return `${head}\n\n${table(['', 'what', 'tokens', 'why', 'summary'], rows)}`.trimEnd();
}
