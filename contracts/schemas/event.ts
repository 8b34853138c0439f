import { z } from 'zod';
import { Instant } from './common.ts';

export const EventType = z.enum([
  'memory.created',
  'memory.updated',
  'memory.deleted',
  'memory.restored',
  'memory.linked',
  'memory.unlinked',
  'memory.purged',
  'proposal.filed',
  'proposal.edited',
  'proposal.approved',
  'proposal.rejected',
  'proposal.undone',
  'proposal.withdrawn',
  'dream.planned',
  'dream.confirmed',
  'dream.dismissed',
  'project.updated',
  'project.deleted',
  'workspace.started',
  'workspace.updated',
  'workspace.finished',
  'session.finished',
  'run.updated',
  'run.finished',
  'approval.requested',
  'approval.edited',
  'approval.decided',
]);
export type EventType = z.infer<typeof EventType>;

/** An event carries ids and never a memory's text, so that a purge has nothing to erase from the bus. */
export const ProjectEvent = z
  .object({
    id: z.string(),
    type: EventType,
    at: Instant,
    projectId: z.int(),
    project: z.string(),
    memoryIds: z.array(z.string()),
    proposalId: z.string().optional(),
    proposalIds: z.array(z.string()).optional().describe('Those that a purge erased'),
    dreamId: z.string().optional(),
    workspaceId: z.string().optional(),
    sessionId: z.string().optional(),
    runId: z.string().optional(),
    approvalId: z.string().optional(),
  })
  .meta({ id: 'ProjectEvent' });
export type ProjectEvent = z.infer<typeof ProjectEvent>;
