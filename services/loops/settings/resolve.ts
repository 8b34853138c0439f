import { z } from 'zod';
import { Budget, Instant, LOOP_MODES, type EffectiveSettings, type TriggerType } from '#contracts';
import { DEFAULT_CRON } from '#contracts/loops';
import type { LoopDefinition } from '../catalogue/definition.ts';

/** A null project stands for all projects, and a null repository for the whole project. */
export interface Scope {
  projectId: number | null;
  repository: string | null;
}

/** A scope stores only the fields that were set in it, and takes the others from a wider scope. */
export const Setting = z
  .object({
    enabled: z.boolean(),
    mode: z.enum(LOOP_MODES),
    cron: z.string(),
    pausedUntil: Instant.nullable(),
    budget: Budget.extend({ setAt: Instant }).nullable(),
  })
  .partial();
export type Setting = z.infer<typeof Setting>;

export type SettingRow = Scope & { value: Setting };
export type Spent = { runs: number; tokens: number };

export const scopeName = ({ projectId, repository }: Scope) =>
  projectId === null ? 'all' : repository === null ? 'project' : 'repository';

/** Returns the rows that apply to a scope, widest first. */
export function applicableRows(rows: SettingRow[], { projectId, repository }: Scope): SettingRow[] {
  const narrowness = (row: Scope): number => Number(row.projectId !== null) + Number(row.repository !== null);
  return rows
    .filter((row) => [null, projectId].includes(row.projectId) && [null, repository].includes(row.repository))
    .sort((a, b) => narrowness(a) - narrowness(b));
}

/** For each field the narrowest setting wins. Pauses and budgets only restrict, so all of them apply. */
export function resolve(
  loop: Pick<LoopDefinition, 'defaultMode' | 'triggers'>,
  rows: (SettingRow & { spent?: Spent })[],
  killSwitch: boolean,
  now: Date,
): EffectiveSettings {
  const {
    enabled = false,
    mode = loop.defaultMode,
    cron = DEFAULT_CRON,
  } = rows.reduce<Setting>((all, { value }) => ({ ...all, ...value }), {});
  const pausedUntil =
    rows
      .flatMap(({ value }) => value.pausedUntil ?? [])
      .filter((until) => new Date(until) > now)
      .sort()
      .at(-1) ?? null;
  const budgets = rows.flatMap(({ value: { budget }, spent, ...scope }) => {
    if (!budget) return [];
    const left = (kind: keyof Spent) =>
      budget[kind] === null ? null : Math.max(0, budget[kind] - (spent?.[kind] ?? 0));
    const { runs, tokens, period } = budget;
    return {
      runs,
      tokens,
      period,
      scope: scopeName(scope),
      runsLeft: left('runs'),
      tokensLeft: left('tokens'),
    } as const;
  });
  const blockers = {
    kill_switch: killSwitch,
    loop_not_enabled: !enabled,
    paused: pausedUntil !== null,
    runs_budget_exhausted: budgets.some(({ runsLeft }) => runsLeft === 0),
    tokens_budget_exhausted: budgets.some(({ tokens, tokensLeft }) => !!tokens && tokensLeft === 0),
  };
  return {
    enabled,
    // A mode is granted when a loop is enabled, and ends when it is disabled.
    mode: enabled ? mode : loop.defaultMode,
    pausedUntil,
    cron: loop.triggers.includes('schedule') ? cron : null,
    killSwitch,
    budgets,
    blockedReasons: Object.entries(blockers).flatMap(([reason, holds]) => (holds ? reason : [])),
  };
}

const isBudget = (reason: string): boolean => reason.endsWith('_budget_exhausted');

/** Only a budget blocks a manual run, and nothing blocks a manual dry run. */
export const reasonsAgainstManual = ({ blockedReasons }: EffectiveSettings, dryRun: boolean): string[] =>
  dryRun ? [] : blockedReasons.filter(isBudget);

/** A run that has been admitted is already counted, so a spent budget does not stop it. */
export const reasonsToStop = ({ blockedReasons }: EffectiveSettings, run: { triggerType: TriggerType }): string[] =>
  run.triggerType === 'manual' ? [] : blockedReasons.filter((reason) => !isBudget(reason));

/** A budget starts full when it is set, and again with each day, week or month in UTC. */
export function budgetPeriodStart({ period, setAt }: NonNullable<Setting['budget']>, now: Date): Date {
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  const start = {
    day: Date.UTC(year, month, day),
    week: Date.UTC(year, month, day - ((now.getUTCDay() + 6) % 7)),
    month: Date.UTC(year, month),
    total: 0,
  }[period];
  return new Date(Math.max(start, Date.parse(setAt)));
}

/**
 * Picks the scope for an event that names no repository: the project if the loop is enabled there, or else a repository
 * in which it is.
 */
export function enabledScopeIn(rows: SettingRow[], projectId: number): Scope | undefined {
  const scopes = [{ projectId, repository: null }, ...rows.filter((row) => row.projectId === projectId)];
  const found = scopes.find(
    (scope) => applicableRows(rows, scope).findLast(({ value }) => value.enabled !== undefined)?.value.enabled,
  );
  return found && { projectId, repository: found.repository };
}
