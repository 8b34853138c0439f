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
import { Id, InstantInput, Label, NextCursor, Nothing, pageInput, Instant } from '../schemas/common.ts';
import {
  Approval,
  AuditEntry,
  Cron,
  Fields,
  Loop,
  LoopPack,
  Remote,
  Routing,
  Run,
  RunSummary,
  Trigger,
  word,
} from '../schemas/loop.ts';
import { Feature } from '../schemas/project.ts';
import { Evidence, Proposal, ProposalAction } from '../schemas/proposal.ts';
import { PROPOSAL_STATUSES } from '../vocabulary.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'loops';
const reader = { role: 'reader' } as const;
const writer = { role: 'writer', createsProject: true } as const;
const operator = { role: 'operator', createsProject: true } as const;
/** Ids are unique across projects, so the service checks the role in the project that the id belongs to. */
const byId = {} as const;

const reason = Label(2000).optional();
const dryRun = z.boolean().default(false).describe('Show what would be filed, and file nothing');
const ById = z.object({ id: Id });
const OfLoop = z.object({ loop: Label(100), repository: Remote.optional() });
const Change = OfLoop.extend({
  scope: word(LOOP_SCOPES).optional().describe('Default: the repository if one is named, else the project'),
  reason,
});
const Filter = z.object({ ...pageInput(20), loopId: Label(100).optional() });
const Decision = ById.extend({
  reason,
  digest: z.string().optional().describe('Refused if the action has been edited since'),
});
const KillSwitch = z.object({ enabled: z.boolean(), audit: z.array(AuditEntry) });
const LoopProposal = Proposal.extend({ project: z.string(), loopId: z.string(), runId: z.string().nullable() });

export const loopOperations = {
  loopFeatures: { service, summary: 'Whether loops can run', permission: {}, input: Nothing, output: Feature },
  listLoops: {
    service,
    summary: 'List the loops, with their settings here',
    route: `GET ${P}/loops`,
    permission: reader,
    input: z.object({ repository: Remote.optional() }),
    output: z.object({ loops: z.array(Loop) }),
  },
  getLoop: {
    service,
    summary: 'Read a loop, with the last changes to its settings',
    route: `GET ${P}/loops/{loop}`,
    permission: reader,
    input: OfLoop,
    output: Loop.extend({
      audit: z.array(AuditEntry),
      nextRunAt: Instant.nullable().describe('By its schedule, if it is enabled and Temporal answers'),
    }),
  },
  enableLoop: {
    service,
    summary: "Let events start a loop. Unless it is an operator's explicit word, this files an approval instead",
    route: `POST ${P}/loops/{loop}/enable`,
    permission: writer,
    input: Change.extend({
      mode: word(LOOP_MODES).optional(),
      cron: Cron.optional(),
      explicitUserApproval: z.boolean().default(false),
    }),
    output: Loop.extend({ approval: Approval.nullable() }),
  },
  disableLoop: {
    service,
    summary: 'Stop events from starting a loop',
    route: `POST ${P}/loops/{loop}/disable`,
    permission: operator,
    input: Change,
    output: Loop,
  },
  pauseLoop: {
    service,
    summary: 'Stop events from starting a loop until some time',
    route: `POST ${P}/loops/{loop}/pause`,
    permission: { ...operator, personOnly: true },
    input: Change.extend({ until: InstantInput.nullable().describe('Null ends a pause') }),
    output: Loop,
  },
  budgetLoop: {
    service,
    summary: "Set a loop's budget, which starts full. With neither runs nor tokens, remove it",
    route: `POST ${P}/loops/{loop}/budget`,
    permission: { ...operator, personOnly: true },
    input: Change.extend({
      runs: z.int().min(0).optional(),
      tokens: z.int().min(0).optional(),
      period: word(BUDGET_PERIODS).default('day'),
    }),
    output: Loop,
  },
  getKillSwitch: {
    service,
    summary: 'Whether routed runs are stopped in all projects',
    route: 'GET /v1/loops/kill-switch',
    permission: {},
    input: Nothing,
    output: KillSwitch,
  },
  setKillSwitch: {
    service,
    summary: 'Stop routed runs in all projects, or let them go on, as a global operator',
    route: 'POST /v1/loops/kill-switch',
    permission: {},
    input: z.object({ enabled: z.boolean(), reason }),
    output: KillSwitch,
  },
  runLoop: {
    service,
    summary: 'Run a loop now; it need not be enabled',
    route: `POST ${P}/loops/{loop}/runs`,
    permission: writer,
    isSlow: true,
    carriesLog: true,
    input: OfLoop.extend({
      payload: Fields.default({}),
      fetch: z
        .object({ kind: z.enum(['issue', 'pullRequest', 'ciRun']), number: z.int().min(1) })
        .optional()
        .describe('Add this to the payload, from GitHub'),
      dryRun,
      reason,
      wait: z.boolean().default(false).describe('Answer once it ends or waits for approval, or after four minutes'),
    }),
    output: Run,
  },
  listRuns: {
    service,
    summary: 'List runs, newest first',
    route: `GET ${P}/loop-runs`,
    permission: reader,
    input: Filter.extend({ status: word(RUN_STATUSES).optional() }),
    output: z.object({ runs: z.array(RunSummary), nextCursor: NextCursor }),
  },
  getRun: {
    service,
    summary: 'Read a run, with its timeline',
    route: 'GET /v1/loops/runs/{id}',
    permission: byId,
    input: ById,
    output: Run,
  },
  cancelRun: {
    service,
    summary: 'Cancel a run that has not ended, as a writer',
    route: 'POST /v1/loops/runs/{id}/cancel',
    permission: byId,
    input: ById.extend({ reason }),
    output: Run,
  },
  replayRun: {
    service,
    summary: "Start a new run with an earlier one's payload and trust, as a writer",
    route: 'POST /v1/loops/runs/{id}/replay',
    permission: byId,
    input: ById.extend({ dryRun, reason }),
    output: Run,
  },
  rateRun: {
    service,
    summary: 'Say whether a run was useful, as a writer',
    route: 'POST /v1/loops/runs/{id}/feedback',
    permission: byId,
    input: ById.extend({ rating: Label(100), note: reason }),
    output: Run,
  },
  packForLoop: {
    service,
    summary: 'Choose the context that a run would get now',
    route: `POST ${P}/loops/{loop}/context-pack`,
    permission: reader,
    input: OfLoop.extend({
      runId: Id.optional().describe("For this run's payload"),
      tokenBudget: z.int().min(0).max(1_000_000).optional(),
      limit: z.int().min(1).max(100).optional(),
    }),
    output: LoopPack,
  },
  routeTrigger: {
    service,
    maxValues: 100_000,
    summary: 'Route an event to the enabled loops that it concerns',
    route: `POST ${P}/loop-triggers`,
    permission: { ...writer, dryRunRole: 'reader' },
    carriesLog: true,
    input: z.object({
      type: word(TRIGGER_TYPES).refine((type) => type !== 'manual', 'a manual run is not routed; run the loop instead'),
      payload: Fields.default({}),
      repository: Remote.optional(),
      subject: Label(200)
        .optional()
        .describe('Events about one subject are coalesced. Default: those with equal payloads'),
      dedupeKey: Label(200).optional().describe('A second event with this key is ignored'),
      trust: word(TRUST_LEVELS).optional().describe("It can only be lowered: a person's is high, an agent's medium"),
      dryRun: dryRun.describe('Explain each decision, and keep nothing'),
      reason,
    }),
    output: Routing,
  },
  listTriggers: {
    service,
    summary: 'List the events that were received, newest first',
    route: `GET ${P}/loop-triggers`,
    permission: reader,
    input: z.object(pageInput(20)),
    output: z.object({ triggers: z.array(Trigger), nextCursor: NextCursor }),
  },
  listApprovals: {
    service,
    summary: 'List approvals, newest first',
    route: `GET ${P}/loop-approvals`,
    permission: reader,
    input: Filter.extend({ runId: Id.optional(), status: word(APPROVAL_STATUSES).optional() }),
    output: z.object({ approvals: z.array(Approval), nextCursor: NextCursor }),
  },
  getApproval: {
    service,
    summary: 'Read an approval',
    route: 'GET /v1/loops/approvals/{id}',
    permission: byId,
    input: z.object({ id: Id }),
    output: Approval,
  },
  approveAction: {
    service,
    summary: 'Approve an action, as an operator; it is then carried out',
    route: 'POST /v1/loops/approvals/{id}/approve',
    permission: { ...byId, personOnly: true },
    input: Decision,
    output: Approval,
  },
  rejectAction: {
    service,
    summary: 'Reject an action, as an operator; its run ends',
    route: 'POST /v1/loops/approvals/{id}/reject',
    permission: { ...byId, personOnly: true },
    input: Decision,
    output: Approval,
  },
  editAction: {
    service,
    maxValues: 100,
    summary: 'Change what a pending approval would carry out, as an operator',
    route: 'PATCH /v1/loops/approvals/{id}',
    permission: { ...byId, personOnly: true },
    input: ById.extend({ proposedAction: Fields.describe('The fields to change'), reason }),
    output: Approval,
  },
  listLoopProposals: {
    service,
    summary: 'List the memory proposals that loops filed, newest first',
    route: `GET ${P}/loop-proposals`,
    permission: reader,
    input: Filter.extend({ runId: Id.optional(), status: word(PROPOSAL_STATUSES).optional() }),
    output: z.object({ proposals: z.array(LoopProposal), nextCursor: NextCursor }),
  },
  getLoopProposal: {
    service,
    summary: "Read a loop's memory proposal, and learn its project",
    route: 'GET /v1/loops/proposals/{id}',
    permission: byId,
    input: ById,
    output: LoopProposal,
  },
  fileLoopProposal: {
    service,
    summary: "File a memory proposal in your own name, and list it with a loop's",
    route: `POST ${P}/loop-proposals`,
    permission: writer,
    input: z.object({
      loopId: Label(100),
      runId: Id.optional(),
      action: ProposalAction,
      reason: Label(2000),
      evidence: z.array(Evidence).max(50).default([]),
    }),
    output: LoopProposal,
  },
} as const satisfies OperationTable;
