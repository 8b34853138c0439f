import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { PAIR_KINDS, PROPOSAL_STATUSES, PROPOSAL_TYPES } from '../vocabulary.ts';
import { Actor } from './access.ts';
import { Id, Instant, Label, Redactions } from './common.ts';
import { MemoryChanges, MemoryInput, MemoryText, Relation, Source, Supersedes } from './memory.ts';

export const ProposalAction = z
  .discriminatedUnion('type', [
    z.object({ type: z.literal('add'), memory: MemoryInput, supersedes: Supersedes.optional() }),
    z.object({ type: z.literal('update'), memoryId: Id, changes: MemoryChanges }),
    z.object({ type: z.literal('deprecate'), memoryId: Id, supersededBy: Id.optional() }),
    z.object({
      type: z.literal('merge'),
      keepId: Id,
      mergeIds: z.array(Id).min(1).max(50),
      text: MemoryText.optional(),
    }),
    z.object({ type: z.literal('link'), relation: Relation }),
  ])
  .meta({ id: 'ProposalAction' });
export type ProposalAction = z.infer<typeof ProposalAction>;

export const Evidence = z.object({
  memoryId: Id.optional(),
  quote: Label(2000).optional(),
  source: Source.optional(),
  diff: z
    .string()
    .max(2 * LIMITS.diffCharacters)
    .optional()
    .describe('How the source has changed'),
});
export type Evidence = z.infer<typeof Evidence>;

export const Proposal = z
  .object({
    id: z.string(),
    type: z.enum(PROPOSAL_TYPES),
    status: z.enum(PROPOSAL_STATUSES),
    version: z.int().describe('1 as it was filed, and one more with each edit'),
    action: ProposalAction,
    memoryIds: z.array(z.string()),
    boundVersions: z.record(z.string(), z.int()).describe('The version of each memory that the proposal saw'),
    finding: z.enum(PAIR_KINDS).nullable().describe('Set if the pair finder filed it'),
    reason: z.string(),
    evidence: z.array(Evidence),
    author: Actor,
    privateTo: z
      .string()
      .nullable()
      .describe('Set while only this person sees it, since it quotes a session of theirs'),
    edits: z.array(z.object({ by: Actor, at: Instant })).describe('Oldest first'),
    reviewer: Actor.nullable(),
    note: z.string().nullable(),
    createdAt: Instant,
    decidedAt: Instant.nullable(),
    redactions: Redactions,
  })
  .meta({ id: 'Proposal' });
export type Proposal = z.infer<typeof Proposal>;

/** An agent's write returns this in a project that reviews agents' writes. */
export const Proposed = z.object({ status: z.literal('proposed'), proposal: Proposal, redactions: Redactions });
export type Proposed = z.infer<typeof Proposed>;

export const Pair = z.object({
  kind: z.enum(PAIR_KINDS),
  olderId: z.string(),
  newerId: z.string(),
  reason: z.string(),
});
export type Pair = z.infer<typeof Pair>;
