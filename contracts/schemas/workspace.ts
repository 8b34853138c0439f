import { z } from 'zod';
import { WORKSPACE_LIMITS } from '../limits.ts';
import { Instant, InstantInput, Label, Redactions, Warning } from './common.ts';

/** A path is not trimmed, since a file's name may begin or end with a space. */
export const FilePath = z.string().min(1, 'must not be empty').max(4096);
const ObjectId = z.string().regex(/^[0-9a-f]{7,64}$/, 'must be a git object id, in hexadecimal');
const upToLimit = <Item extends z.ZodType>(item: Item) =>
  z.array(item).max(WORKSPACE_LIMITS.files, `may hold at most ${WORKSPACE_LIMITS.files} files; send the first of them`);

export const LineRange = z
  .object({ from: z.int().min(1), to: z.int().min(0) })
  .refine(({ from, to }) => to >= from - 1, 'must not end before it begins')
  .describe("Lines of the base's version of the file. If `to` is `from` - 1, lines are inserted before `from`");
export type LineRange = z.infer<typeof LineRange>;

export const FileChange = z
  .object({
    path: FilePath,
    kind: z.enum(['added', 'modified', 'deleted', 'renamed']),
    renamedFrom: FilePath.optional(),
    dirty: z.boolean().describe('Whether some of the change is not committed'),
    commits: z.array(ObjectId).max(WORKSPACE_LIMITS.commits).describe('Unmerged commits that change it, newest first'),
    baseBlob: ObjectId.nullable().describe('The version that the ranges count in'),
    ranges: z.array(LineRange).max(WORKSPACE_LIMITS.ranges).nullable().describe('Null if the lines are not known'),
  })
  .meta({ id: 'FileChange' });
export type FileChange = z.infer<typeof FileChange>;

export const CheckoutState = z.object({
  repoRoot: FilePath.nullable().default(null).describe('The main worktree'),
  branch: Label(500).nullable().default(null).describe('Null on a detached head'),
  headCommit: ObjectId.nullable().default(null),
  baseCommit: ObjectId.nullable().default(null).describe('Where the work left the default branch'),
  pushed: z.boolean().default(false).describe('Whether a remote branch holds the head'),
  dirtyFiles: upToLimit(FilePath).default([]),
  dirtyCount: z.int().min(0).default(0),
  changes: upToLimit(FileChange).default([]).describe('How the working tree differs from the base'),
  changeCount: z.int().min(0).default(0).describe('More than `changes` holds, if that was cut short'),
});
export type CheckoutState = z.infer<typeof CheckoutState>;

export const WorkspacePlace = z.object({
  repository: Label(500).describe('Its remote, such as github.com/acme/shop'),
  hostname: Label(255),
  worktreePath: FilePath,
  agentSessionId: Label(200).nullable().default(null),
});
export type WorkspacePlace = z.infer<typeof WorkspacePlace>;

export const senderClock = {
  observedAt: InstantInput.optional().describe('When this was so. It never undoes what was observed later'),
  sentAt: InstantInput.optional().describe("Now, by the same clock, so that it need not agree with the server's"),
};

export const Observation = WorkspacePlace.extend({
  ...CheckoutState.shape,
  ...senderClock,
  agentCli: Label(100).optional(),
  shellPid: z.int().optional().describe('Tells apart workspaces that have no session'),
  serviceEndpoint: Label(500).optional(),
});
export type Observation = z.infer<typeof Observation>;

export const Outcome = z.object({
  status: z.enum(['completed', 'abandoned']).optional().describe('Default: as it was finished before, or completed'),
  summary: Label(4000).optional(),
  mergedCommit: z.string().trim().toLowerCase().pipe(ObjectId).optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export const Overlap = z.object({
  path: z.string(),
  lines: z
    .enum(['same', 'unknown', 'different'])
    .describe('Lines that adjoin count as the same, as they do in a merge'),
  detail: z.string(),
});
export type Overlap = z.infer<typeof Overlap>;

export const WorkspaceWarning = Warning.extend({
  code: z.enum(['same_worktree', 'dirty_file_overlap', 'same_branch', 'stale_heartbeat', 'dirty_workspace']),
  workspaceIds: z.array(z.string()),
  overlaps: z.array(Overlap).optional().describe(`The ${WORKSPACE_LIMITS.overlaps} gravest`),
}).meta({ id: 'WorkspaceWarning' });
export type WorkspaceWarning = z.infer<typeof WorkspaceWarning>;

export const Workspace = z
  .object({
    id: z.string(),
    project: z.string(),
    status: z.enum(['active', 'completed', 'abandoned']),
    task: z.string().nullable(),
    writerId: z.string().describe('The person whose token opened it'),
    agentCli: z.string().nullable(),
    ...WorkspacePlace.shape,
    ...CheckoutState.shape,
    editedFiles: z.array(z.string()).describe('What its agent has said that it edits'),
    serviceEndpoint: z.string().nullable(),
    startedAt: Instant,
    lastHeartbeatAt: Instant,
    finishedAt: Instant.nullable(),
    expired: z.boolean().describe('Whether the server closed it for its silence'),
    finishSummary: z.string().nullable(),
    mergedCommit: z.string().nullable(),
    warnings: z.array(WorkspaceWarning),
    redactions: Redactions,
    proposalId: z.string().optional().describe("Set in the reply to a finish, if an agent's summary waits for review"),
  })
  .meta({ id: 'Workspace' });
export type Workspace = z.infer<typeof Workspace>;

export const Coworker = Workspace.pick({
  id: true,
  task: true,
  writerId: true,
  agentCli: true,
  repository: true,
  hostname: true,
  worktreePath: true,
  branch: true,
  lastHeartbeatAt: true,
}).extend({
  stale: z.boolean(),
  sameWorktree: z.boolean(),
  maybeYou: z.boolean().describe("It is the asker's person in the asker's worktree, and no session tells them apart"),
  files: z.array(
    z.object({
      ...FileChange.pick({ path: true, kind: true, renamedFrom: true, dirty: true, ranges: true }).shape,
      sameBase: z.boolean().describe("Whether the ranges are known to count in the asker's base too"),
    }),
  ),
  fileCount: z.int(),
});
export type Coworker = z.infer<typeof Coworker>;
