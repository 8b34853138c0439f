import { z } from 'zod';
import { CheckoutState, Workspace, WORKSPACE_LIMITS, type Input, type Observation, type Outcome } from '#contracts';

const MINUTE_MS = 60_000;
const STALE_MS = 30 * MINUTE_MS;
export const EXPIRY_MS = 24 * 60 * MINUTE_MS;
export const RETENTION_MS = 30 * EXPIRY_MS;
/** An announced edit may wait this long for a person's approval before git shows it. */
const EDIT_GRACE_MS = 5 * MINUTE_MS;
/**
 * No request takes this long to arrive. A stored time that is further ahead of the sender means that its clock was set
 * back.
 */
const CLOCK_SLACK_MS = 2 * MINUTE_MS;

/**
 * This is a workspace as it is stored. Its numeric times come from its own machine's clock, and only order its
 * messages.
 */
export const WorkspaceRecord = Workspace.omit({
  warnings: true,
  editedFiles: true,
  redactions: true,
  proposalId: true,
}).extend({
  shellPid: z.int().nullable(),
  namedBranch: z.object({ name: z.string(), standsFor: z.string().nullable() }).nullable(),
  edits: z.array(z.object({ path: z.string(), at: z.number() })),
  checkoutReadAt: z.number(),
  /** This is the time of the latest message from the workspace, or of its finish. */
  heardAt: z.number(),
});
export type WorkspaceRecord = z.infer<typeof WorkspaceRecord>;

type Report = Input<'reportWorkspace'>;

/** `observed` and `sent` are by the sender's clock. `instant` is the time of the observation by the server's clock. */
export interface Moment {
  observed: number;
  sent: number;
  instant: string;
}

export function momentOf({ observedAt, sentAt }: Pick<Observation, 'observedAt' | 'sentAt'>, now: number): Moment {
  const sent = sentAt ? Date.parse(sentAt) : now;
  const observed = Math.min(observedAt ? Date.parse(observedAt) : sent, sent);
  return { observed, sent, instant: new Date(Math.max(0, now - (sent - observed))).toISOString() };
}

const precedes = ({ observed, sent }: Moment, time: number): boolean => observed < time && time < sent + CLOCK_SLACK_MS;

/** A workspace that the server closed for lack of heartbeats counts as open, so that its next message revives it. */
export const isOpen = ({ status, expired }: WorkspaceRecord): boolean => status === 'active' || expired;

export const isStale = ({ lastHeartbeatAt }: WorkspaceRecord, now: number): boolean =>
  now - Date.parse(lastHeartbeatAt) > STALE_MS;

/**
 * Picks the workspace that a message is about from one session's, given newest first. A message after the last finish
 * has none.
 */
export function findTarget(records: WorkspaceRecord[], moment: Moment): WorkspaceRecord | undefined {
  const justBefore = { ...moment, observed: moment.observed - 1 };
  return records.findLast((record) => isOpen(record) || precedes(justBefore, record.heardAt));
}

export function newWorkspace(
  identity: Pick<Workspace, 'id' | 'project' | 'writerId'>,
  seen: Observation,
  moment: Moment,
): WorkspaceRecord {
  const { repository, hostname, worktreePath, agentSessionId } = seen;
  return {
    ...identity,
    status: 'active',
    task: null,
    agentCli: null,
    repository,
    hostname,
    worktreePath,
    agentSessionId,
    ...CheckoutState.parse(seen),
    serviceEndpoint: null,
    startedAt: moment.instant,
    lastHeartbeatAt: moment.instant,
    finishedAt: null,
    expired: false,
    finishSummary: null,
    mergedCommit: null,
    shellPid: seen.shellPid ?? null,
    namedBranch: null,
    edits: [],
    checkoutReadAt: moment.observed,
    heardAt: moment.observed,
  };
}

/** Applies a report's task, agent and endpoint. A late report only fills in those that are missing. */
export function withLabels(
  record: WorkspaceRecord,
  { task, agentCli, serviceEndpoint }: Report,
  moment: Moment,
): WorkspaceRecord {
  const isLate = !isOpen(record) || precedes(moment, record.heardAt);
  const latest = (kept: string | null, given?: string): string | null =>
    (isLate ? (kept ?? given) : (given ?? kept)) ?? null;
  return {
    ...record,
    task: latest(record.task, task),
    agentCli: latest(record.agentCli, agentCli),
    serviceEndpoint: latest(record.serviceEndpoint, serviceEndpoint),
  };
}

/** A report has no checkout if the worktree was gone or git was too slow. It must not clear the state seen before. */
export function isWithoutCheckout({ repoRoot, branch, headCommit, dirtyFiles, changes }: Observation): boolean {
  return !repoRoot && !branch && !headCommit && dirtyFiles.length + changes.length === 0;
}

export function withCheckout(record: WorkspaceRecord, seen: Report, moment: Moment): WorkspaceRecord {
  if (!isOpen(record) || precedes(moment, record.checkoutReadAt)) return record;
  const changed = new Set(seen.changes.map(({ path }) => path));
  const namedBranch = seen.namedBranch ? { name: seen.namedBranch, standsFor: seen.branch } : record.namedBranch;
  return {
    ...record,
    ...CheckoutState.parse(seen),
    namedBranch,
    branch: namedBranch?.standsFor === seen.branch ? namedBranch.name : seen.branch,
    repository: seen.repository,
    edits: record.edits.filter(({ path, at }) => changed.has(path) || moment.observed < at + EDIT_GRACE_MS),
    checkoutReadAt: moment.observed,
  };
}

export function withHeartbeat(record: WorkspaceRecord, moment: Moment): WorkspaceRecord {
  if (!isOpen(record) || precedes(moment, record.heardAt) || moment.observed === record.heardAt) return record;
  const revived = { status: 'active', expired: false, finishedAt: null } as const;
  return { ...record, ...revived, lastHeartbeatAt: moment.instant, heardAt: moment.observed };
}

export function withEdits(record: WorkspaceRecord, paths: string[], moment: Moment): WorkspaceRecord {
  if (!isOpen(record)) return record;
  const announced = new Set(paths);
  const edits = [
    ...Array.from(announced, (path) => ({ path, at: moment.observed })),
    ...record.edits.filter(({ path }) => !announced.has(path)),
  ];
  return { ...withHeartbeat(record, moment), edits: edits.slice(0, WORKSPACE_LIMITS.files) };
}

/** Finishing again updates the outcome, and keeps the fields that are not given. */
export function withOutcome(record: WorkspaceRecord, outcome: Outcome, moment: Moment): WorkspaceRecord {
  if (precedes(moment, record.heardAt)) return record;
  const ending = isOpen(record) && { finishedAt: moment.instant, lastHeartbeatAt: moment.instant, expired: false };
  return {
    ...record,
    ...ending,
    status: outcome.status ?? (ending ? 'completed' : record.status),
    finishSummary: outcome.summary ?? record.finishSummary,
    mergedCommit: outcome.mergedCommit ?? record.mergedCommit,
    heardAt: moment.observed,
  };
}

/** Without a session id, a different task in the same worktree counts as a different worker. */
export function isSameWorker(record: WorkspaceRecord, seen: Report): boolean {
  if (record.agentSessionId !== seen.agentSessionId) return false;
  if (seen.agentSessionId !== null || record.task === (seen.task ?? null)) return true;
  return record.shellPid === (seen.shellPid ?? null) && !(record.task && seen.task);
}

/**
 * Returns the workspaces that a command may refer to, from a person's in one worktree, given newest first. Several mean
 * that it is ambiguous.
 */
export function findCandidates(records: WorkspaceRecord[], seen: Observation, guess: boolean): WorkspaceRecord[] {
  const ofSession = records.filter(({ agentSessionId }) => agentSessionId === seen.agentSessionId);
  const ofShell = ofSession.filter(({ shellPid }) => seen.agentSessionId !== null || shellPid === seen.shellPid);
  const own = ofShell.find(isOpen) ?? (seen.agentSessionId === null ? undefined : ofSession[0]);
  if (own) return [own];
  const open = ofSession.filter(isOpen);
  if (!guess) return open.length === 1 ? open : [];
  if (open.length) return open;
  // A second finish updates the caller's own workspace, and must not close that of an agent which was there all along.
  const [last] = ofShell.length ? ofShell : ofSession;
  const since = records.filter(({ status, startedAt }) => status === 'active' && startedAt > (last?.finishedAt ?? ''));
  return since.length || !last ? since : [last];
}
