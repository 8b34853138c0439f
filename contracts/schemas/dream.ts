import { z } from 'zod';
import { Actor } from './access.ts';
import { Instant } from './common.ts';
import { Pair, ProposalAction } from './proposal.ts';

export const DreamEstimate = z
  .object({
    project: z.string(),
    activeMemories: z.int(),
    memories: z.int().describe('How many the next dream looks at'),
    tooLong: z.int().describe('How many more it passes over'),
    bytes: z.int().describe('Of their texts'),
    model: z.string().nullable().describe('Where the texts would go. Null if none is configured'),
    mostTokens: z.int().describe('Estimated, for the question and the longest answer. 0 if no call would be made'),
  })
  .meta({ id: 'DreamEstimate' });
export type DreamEstimate = z.infer<typeof DreamEstimate>;

export const DreamStep = z.object({
  kind: z.enum(['exact_duplicate', 'duplicate', 'update', 'contradiction', 'synthesis']),
  action: ProposalAction,
  reason: z.string(),
  memories: z.array(z.object({ id: z.string(), version: z.int(), text: z.string() })).describe('As the plan saw them'),
  pair: Pair.optional().describe('Set if it comes from the pair finder'),
});
export type DreamStep = z.infer<typeof DreamStep>;

export const DreamReceipt = z
  .object({
    dreamId: z.string(),
    decision: z.enum(['confirmed', 'dismissed']),
    decidedBy: Actor,
    decidedAt: Instant,
    retired: z.int(),
    proposalIds: z.array(z.string()).describe('An approved proposal for each step, by which it can be undone'),
  })
  .meta({ id: 'DreamReceipt' });
export type DreamReceipt = z.infer<typeof DreamReceipt>;

export const Dream = z
  .object({
    id: z.string(),
    status: z.enum(['pending', 'empty', 'confirmed', 'dismissed']),
    steps: z.array(DreamStep).describe('Dropped once it is decided'),
    examined: z.int().describe('How many memories it looked at'),
    deferred: z.int().describe('Steps that did not fit, and wait for a later dream'),
    discarded: z.int().describe("The model's suggestions that were not safe to offer"),
    model: z.string().nullable().describe('Null if it was made without one'),
    tokens: z.int(),
    author: Actor,
    createdAt: Instant,
    expiresAt: Instant,
    receipt: DreamReceipt.nullable(),
  })
  .meta({ id: 'Dream' });
export type Dream = z.infer<typeof Dream>;
