import { z } from 'zod';
import {
  APPROVAL_STATUSES,
  BUDGET_PERIODS,
  LOOP_MODES,
  LOOP_SCOPES,
  RUN_STATUSES,
  TRIGGER_TYPES,
  TRUST_LEVELS,
} from '../loops.ts';
import { Actor } from './access.ts';
import { Instant, Label } from './common.ts';
import { Checks } from './runner.ts';

/** Accepts one of the words, also with hyphens or capitals. */
export const word = <const Words extends readonly [string, ...string[]]>(words: Words) =>
  z
    .string()
    .trim()
    .toLowerCase()
    .transform((text) => text.replaceAll('-', '_'))
    .pipe(z.enum(words));

export const Fields = z.record(z.string(), z.unknown());
export type Fields = z.infer<typeof Fields>;
export const Remote = Label(500).describe('A repository, by its remote, such as github.com/acme/shop');
export const Cron = Label(200).describe(
  'Five cron fields in UTC, or such as "@every 6h" or "CRON_TZ=Europe/Paris 0 3 * * *"',
);

export const Budget = z.object({
  runs: z.int().min(0).nullable(),
  tokens: z.int().min(0).nullable().describe('Without a budget of tokens a loop uses no language model'),
  period: z.enum(BUDGET_PERIODS),
});
export type Budget = z.infer<typeof Budget>;

export const EffectiveSettings = z
  .object({
    enabled: z.boolean(),
    mode: z.enum(LOOP_MODES),
    pausedUntil: Instant.nullable(),
    cron: z.string().nullable(),
    killSwitch: z.boolean(),
    budgets: z.array(
      Budget.extend({ scope: z.enum(LOOP_SCOPES), runsLeft: z.int().nullable(), tokensLeft: z.int().nullable() }),
    ),
    blockedReasons: z.array(z.string()).describe('Why a routed run would not start now'),
  })
  .meta({ id: 'EffectiveSettings' });
export type EffectiveSettings = z.infer<typeof EffectiveSettings>;

export const Loop = z
  .object({
    id: z.string(),
    version: z.int(),
    description: z.string(),
    riskLevel: z.enum(['low', 'medium', 'high']),
    defaultMode: z.enum(LOOP_MODES),
    triggers: z.array(z.enum(TRIGGER_TYPES)),
    capabilities: z.array(z.string()),
    outputs: z.array(z.string()),
    enabledRepositories: z.array(z.string()).describe("The project's repositories that have an enabling of their own"),
    settings: EffectiveSettings,
  })
  .meta({ id: 'Loop' });
export type Loop = z.infer<typeof Loop>;

export const AuditEntry = z.object({
  at: Instant,
  actor: Actor,
  scope: z.enum(LOOP_SCOPES),
  repository: z.string().nullable(),
  change: Fields,
  reason: z.string().nullable(),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

const onGitHub = { repository: Remote, number: z.int().min(1) };
const drafted = { repository: Remote, branch: Label(250), title: Label(250) };
const Body = Label(60_000);

export const GatedAction = z
  .discriminatedUnion('type', [
    z.strictObject({
      type: z.literal('enable_loop'),
      loopId: Label(100),
      mode: z.enum(LOOP_MODES),
      scope: z.enum(LOOP_SCOPES),
      repository: Remote.optional(),
      cron: Cron.optional(),
    }),
    z.strictObject({ type: z.literal('github_comment'), ...onGitHub, body: Body }),
    z.strictObject({ type: z.literal('github_labels'), ...onGitHub, labels: z.array(Label(50)).min(1).max(20) }),
    z.strictObject({
      type: z.literal('run_agent'),
      ...drafted,
      commit: Label(64).describe('Where the agent starts'),
      body: Body.describe('The task that it is given'),
      checks: Checks,
      issue: z.int().min(1).optional(),
    }),
    z.strictObject({
      type: z.literal('push_draft'),
      ...drafted,
      commit: Label(64).describe('What is pushed'),
      body: Body.describe("The pull request's"),
      diff: z.string(),
    }),
  ])
  .meta({ id: 'GatedAction' });
export type GatedAction = z.infer<typeof GatedAction>;

export const Approval = z
  .object({
    id: z.string(),
    loopId: z.string(),
    runId: z.string().nullable(),
    status: z.enum(APPROVAL_STATUSES),
    proposedAction: GatedAction.nullable().describe('Null once a purge has erased it'),
    digest: z.string().describe('Of the action. Give it back to approve exactly what you read'),
    edited: z.boolean(),
    riskReason: z.string(),
    requester: Actor,
    reviewer: Actor.nullable(),
    decisionReason: z.string().nullable(),
    result: Fields.nullable().describe('Set once it has been carried out'),
    failure: z.string().nullable().describe('Why it was not carried out, or was cancelled'),
    createdAt: Instant,
    expiresAt: Instant,
    resolvedAt: Instant.nullable(),
  })
  .meta({ id: 'Approval' });
export type Approval = z.infer<typeof Approval>;

export const Trigger = z
  .object({
    id: z.string(),
    type: z.enum(TRIGGER_TYPES),
    source: z.string(),
    trust: z.enum(TRUST_LEVELS),
    repository: z.string().nullable(),
    subject: z.string().describe('Events about one subject are coalesced'),
    causedBy: z.array(z.string()).describe('The loops whose runs led to it'),
    payload: Fields.nullable().describe('Null if it is too large to show'),
    payloadHash: z.string(),
    receivedAt: Instant,
  })
  .meta({ id: 'Trigger' });
export type Trigger = z.infer<typeof Trigger>;

export const Routing = z.object({
  trigger: Trigger,
  duplicate: z.boolean(),
  decisions: z.array(
    z.object({
      loopId: z.string(),
      eligible: z.boolean(),
      skippedReasons: z.array(z.string()),
      mode: z.enum(LOOP_MODES),
      runId: z.string().nullable(),
      coalesced: z.boolean().describe('It joins a run that has not started yet'),
    }),
  ),
});
export type Routing = z.infer<typeof Routing>;

export const PolicyDecision = z.object({
  action: z.string(),
  allowed: z.boolean(),
  requiresApproval: z.boolean(),
  reason: z.enum([
    'allowed_by_mode',
    'blocked_by_mode',
    'forbidden_action',
    'undeclared_action',
    'low_trust',
    'dry_run',
  ]),
});
export type PolicyDecision = z.infer<typeof PolicyDecision>;

const Packed = { reason: z.string(), estimatedTokens: z.int() };
const PackedMemory = z.object({
  memoryId: z.string(),
  version: z.int(),
  summary: z.string(),
  ...Packed,
  cautions: z.array(z.string()).optional().describe('What a reader must know before trusting it'),
  passage: z
    .object({ start: z.int(), end: z.int() })
    .optional()
    .describe("Of a long memory, only this part of that version's text counts, in UTF-16 units"),
});

export const LoopPack = z
  .object({
    task: z.string(),
    tokenBudget: z.int(),
    estimatedTokens: z.int(),
    instructions: z.array(z.object({ path: z.string(), ...Packed })),
    memories: z.array(PackedMemory),
    exclusions: z.array(PackedMemory),
    warnings: z.array(z.string()),
    diff: z
      .object({
        previousRunId: z.string(),
        addedMemoryIds: z.array(z.string()),
        removedMemoryIds: z.array(z.string()),
        changedMemoryIds: z.array(z.string()),
        tokenDelta: z.int(),
      })
      .nullable(),
  })
  .meta({ id: 'LoopPack' });
export type LoopPack = z.infer<typeof LoopPack>;

export const Trace = z.object({ at: Instant, type: z.string(), title: z.string(), payload: Fields.nullable() });
export type Trace = z.infer<typeof Trace>;

export const RunSummary = z
  .object({
    id: z.string(),
    loopId: z.string(),
    definitionVersion: z.int(),
    repository: z.string().nullable(),
    triggerType: z.enum(TRIGGER_TYPES),
    mode: z.enum(LOOP_MODES),
    dryRun: z.boolean(),
    status: z.enum(RUN_STATUSES),
    blockedReasons: z.array(z.string()),
    error: z.string().nullable(),
    summary: z.string().nullable(),
    reason: z.string().nullable(),
    requester: Actor,
    replayOf: z.string().nullable(),
    coalesced: z.int().describe('How many later events joined it'),
    cost: z.object({ tokens: z.int() }),
    feedback: z.object({ rating: z.string(), note: z.string().nullable(), by: Actor }).nullable(),
    createdAt: Instant,
    startedAt: Instant.nullable(),
    finishedAt: Instant.nullable(),
  })
  .meta({ id: 'RunSummary' });
export type RunSummary = z.infer<typeof RunSummary>;

export const Run = RunSummary.extend({
  project: z.string(),
  output: Fields,
  trigger: Trigger,
  settings: EffectiveSettings,
  policyDecisions: z.array(PolicyDecision),
  contextPack: LoopPack.nullable(),
  approvals: z.array(Approval),
  proposalIds: z.array(z.string()),
  traces: z.array(Trace),
}).meta({ id: 'Run' });
export type Run = z.infer<typeof Run>;

export const Repository = z
  .object({
    id: z.string(),
    remote: z.string(),
    url: z.string(),
    apiUrl: z.string().nullable(),
    checks: z.array(z.string()).describe('Run on each draft'),
    hasToken: z.boolean(),
    webhookPath: z.string(),
    head: z.string().nullable().describe("The default branch's commit in the mirror"),
    fetchedAt: Instant.nullable(),
    failure: z.string().nullable(),
  })
  .meta({ id: 'Repository' });
export type Repository = z.infer<typeof Repository>;
