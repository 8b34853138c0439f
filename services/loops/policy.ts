import { LOOP_MODES, type GatedAction, type LoopMode, type PolicyDecision, type Trust } from '#contracts';

interface Rule {
  /** This is the lowest mode that allows the action. If it is absent, no mode does. */
  from?: LoopMode;
  writes?: boolean;
  gated?: boolean;
  runsCode?: boolean;
}

const READ: Rule = { from: 'observe' };
const SUGGEST: Rule = { from: 'suggest_only', writes: true };
const GATED: Rule = { from: 'draft_output', writes: true, gated: true };
const FORBIDDEN: Rule = {};

export const POLICY = {
  read_memory: READ,
  read_repo: READ,
  use_model: READ,
  write_report: { from: 'observe', writes: true },
  write_memory_proposal: SUGGEST,
  submit_feedback: SUGGEST,
  mutate_memory: GATED,
  write_github: GATED,
  write_repo: GATED,
  create_branch: GATED,
  run_command: { ...GATED, runsCode: true },
  invoke_runner: { ...GATED, runsCode: true },
  push_main: FORBIDDEN,
  deploy: FORBIDDEN,
  access_secret: FORBIDDEN,
  destructive_migration: FORBIDDEN,
  enable_loop: FORBIDDEN,
} satisfies Record<string, Rule>;

export type Action = keyof typeof POLICY;

const PUBLISHING: Action[] = ['create_branch', 'write_repo', 'write_github'];

export function actionsNeededFor({ type }: Pick<GatedAction, 'type'>): Action[] {
  if (type === 'run_agent') return ['invoke_runner', 'run_command', ...PUBLISHING];
  return type === 'push_draft' ? PUBLISHING : [type === 'enable_loop' ? type : 'write_github'];
}

/** A decision depends only on these fields, none of which comes from a payload. */
export interface PolicyContext {
  mode: LoopMode;
  trust: Trust;
  dryRun: boolean;
  /** These are the actions that the loop's definition declares. */
  declared: readonly Action[];
}

export function decide(action: Action, { mode, trust, dryRun, declared }: PolicyContext): PolicyDecision {
  const { from, writes, gated = false, runsCode }: Rule = POLICY[action];
  const refused = (reason: PolicyDecision['reason']): PolicyDecision => ({
    action,
    allowed: false,
    requiresApproval: false,
    reason,
  });
  if (!from) return refused('forbidden_action');
  if (!declared.includes(action)) return refused('undeclared_action');
  if (LOOP_MODES.indexOf(mode) < LOOP_MODES.indexOf(from)) return refused('blocked_by_mode');
  if (runsCode && trust === 'low') return refused('low_trust');
  if (writes && dryRun) return refused('dry_run');
  return { action, allowed: true, requiresApproval: gated, reason: 'allowed_by_mode' };
}
