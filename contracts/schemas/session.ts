import { z } from 'zod';
import { TRANSCRIPT_LIMITS as MOST } from '../transcript-limits.ts';
import { Id, Instant, Label } from './common.ts';

const Count = z.int().min(0);
const Line = z.int().min(1);

export const SessionCli = z.enum(['claude', 'codex', 'gemini', 'opencode']);
export type SessionCli = z.infer<typeof SessionCli>;

export const SessionState = z.enum(['working', 'waiting', 'done']);
export type SessionState = z.infer<typeof SessionState>;

/** The four counts do not overlap, whichever agent reported them. */
export const TokenCounts = z.object({ input: Count, cacheRead: Count, cacheWrite: Count, output: Count });
export type TokenCounts = z.infer<typeof TokenCounts>;

/** The tokens of one reply, or a running total. Of all reports with one id, the largest counts. */
export const UsageReport = TokenCounts.extend({ id: Id });
export type UsageReport = z.infer<typeof UsageReport>;

export const TranscriptEntry = z
  .object({
    id: Id.describe('A digest of the entry, the same however often it is read'),
    kind: z.enum(['prompt', 'message', 'command', 'edit', 'tool', 'interruption']),
    line: Line.describe("In the agent's own file, counted from 1"),
    resultLine: Line.optional().describe("Where a call's result stands"),
    at: Instant.nullable(),
    subagent: Id.optional().describe("Set if it is a subagent's"),
    text: z.string().max(MOST.text).describe("What was said, the command, the change, or the tool's name"),
    outcome: z.enum(['ok', 'failed', 'rejected', 'unknown']).optional(),
    exitCode: z.int().optional(),
    output: z.string().max(MOST.output).optional().describe("A command's, or that of any call that failed"),
    files: z.array(Label(MOST.path)).max(MOST.filesOfEntry).optional().describe('Relative if inside the checkout'),
  })
  .meta({ id: 'TranscriptEntry' });
export type TranscriptEntry = z.infer<typeof TranscriptEntry>;

/** One batch of entries from one of a session's files. */
export const SessionUpload = z.object({
  agentCli: SessionCli,
  agentSessionId: Id,
  subagent: Id.optional().describe("Names a subagent's file"),
  hostname: Label(255),
  from: Count.describe('The byte at which the stretch starts'),
  to: Count,
  entries: z.array(TranscriptEntry).max(MOST.entries).default([]),
  usage: z.array(UsageReport).max(MOST.entries).default([]),
  state: SessionState.default('waiting'),
  model: Label(MOST.label).optional(),
  branch: Label(MOST.label).optional(),
  lastActivityAt: Instant.optional(),
  finishedAt: Instant.optional().describe("By the uploader's clock, like the entries' times"),
});
export type SessionUpload = z.infer<typeof SessionUpload>;

export const SessionCounts = z.object({
  entries: Count,
  prompts: Count,
  commands: Count,
  edits: Count,
  failures: Count.describe('Commands, edits and other calls that failed'),
});
export type SessionCounts = z.infer<typeof SessionCounts>;

/** What a project's readers see of a session. It holds nothing that was said or run. */
export const SessionSummary = z
  .object({
    id: z.string(),
    owner: z.string(),
    agentCli: SessionCli,
    agentSessionId: z.string(),
    hostname: z.string(),
    state: SessionState,
    model: z.string().nullable(),
    branch: z.string().nullable(),
    tokens: TokenCounts.extend({ total: Count }),
    counts: SessionCounts.extend({ subagents: Count }),
    files: z.array(z.string()).describe('Those of the checkout that it edited'),
    startedAt: Instant,
    lastActivityAt: Instant,
    finishedAt: Instant.nullable(),
  })
  .meta({ id: 'SessionSummary' });
export type SessionSummary = z.infer<typeof SessionSummary>;

export const WatcherReport = z.object({
  id: Id,
  mode: z.enum(['manager', 'foreground']),
  hostname: Label(255),
  pid: Count,
  startedAt: Instant,
  sessions: Count.describe('How many it follows'),
  failing: Count.describe('How many of those it cannot upload'),
});
export type WatcherReport = z.infer<typeof WatcherReport>;

export const WatcherPresence = WatcherReport.extend({
  owner: z.string(),
  health: z.enum(['healthy', 'failing', 'stale']),
  lastHeartbeatAt: Instant,
}).meta({ id: 'WatcherPresence' });
export type WatcherPresence = z.infer<typeof WatcherPresence>;
