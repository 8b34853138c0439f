import { z } from 'zod';
import { Id, Label, NextCursor, pageInput } from '../schemas/common.ts';
import {
  Coworker,
  FilePath,
  Observation,
  Outcome,
  senderClock,
  Workspace,
  WorkspacePlace,
  WorkspaceWarning,
} from '../schemas/workspace.ts';
import { WORKSPACE_LIMITS } from '../limits.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'agents';
const writer = { role: 'writer' } as const;
const reader = { role: 'reader' } as const;
const Paths = z.array(FilePath).max(WORKSPACE_LIMITS.files);
const Coworkers = z.object({ coworkers: z.array(Coworker) });

export const workspaceOperations = {
  reportWorkspace: {
    service,
    summary: "Open a session's workspace, or bring it up to date; gives the warnings that concern it",
    route: `POST ${P}/workspaces`,
    permission: { ...writer, createsProject: true },
    input: Observation.extend({
      task: Label(500).optional(),
      namedBranch: Label(500).optional().describe('Stands for `branch` for as long as that one is checked out'),
    }),
    output: Workspace,
  },
  heartbeatWorkspace: {
    service,
    summary: "Bring the caller's workspaces in a worktree up to date, and note that its own is alive; opens none",
    route: `POST ${P}/workspaces/heartbeat`,
    permission: writer,
    input: Observation.extend({
      guess: z.boolean().default(false).describe("If the session has none, take the caller's only one in the worktree"),
    }),
    output: z.object({ workspace: Workspace.nullable() }),
  },
  finishWorkspace: {
    service,
    summary: "Finish a session's workspace, unless it has been heard from since",
    route: `POST ${P}/workspaces/finish`,
    permission: { ...writer, createsProject: true },
    input: Observation.extend(Outcome.shape),
    output: Workspace,
  },
  closeWorkspace: {
    service,
    summary: 'Finish a workspace by its id, as its owner or an admin',
    route: `POST ${P}/workspaces/{id}/finish`,
    permission: writer,
    input: Outcome.extend({ id: Id, pushed: z.boolean().optional() }),
    output: Workspace,
  },
  listWorkspaces: {
    service,
    summary: 'List workspaces, newest first, with the warnings about all active ones',
    route: `GET ${P}/workspaces`,
    permission: reader,
    input: z.object({ ...pageInput(100), status: z.enum(['active', 'all']).default('active') }),
    output: z.object({
      project: z.string(),
      workspaces: z.array(Workspace),
      warnings: z.array(WorkspaceWarning),
      nextCursor: NextCursor,
    }),
  },
  findCoworkers: {
    service,
    summary: 'Who else is working on what',
    route: `POST ${P}/workspaces/search`,
    permission: reader,
    input: z.object({
      paths: Paths.optional().describe("Only these files or folders, from the repository's root"),
      asker: WorkspacePlace.partial().optional(),
    }),
    output: Coworkers,
  },
  briefOnWorkspaces: {
    service,
    summary: 'Who else is working, and the last finished workspaces that have a task or a summary',
    route: `POST ${P}/workspaces/briefing`,
    permission: reader,
    input: z.object({
      asker: WorkspacePlace.partial().optional(),
      finished: z.int().min(0).max(20).default(2),
      branch: z.string().max(500).optional().describe('The last work on it comes first'),
    }),
    output: Coworkers.extend({ finished: z.array(Workspace) }),
  },
  announceEdit: {
    service,
    summary: 'Before an edit: name who else is changing these files, and note that this session now does',
    route: `POST ${P}/workspaces/edits`,
    permission: writer,
    input: WorkspacePlace.extend({ ...senderClock, paths: Paths.describe("From the repository's root") }),
    output: Coworkers.extend({ workspaceId: z.string().nullable().describe('Null if the session has no workspace') }),
  },
} as const satisfies OperationTable;
