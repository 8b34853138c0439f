import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import { z } from 'zod';
import { Actor, Pair, Proposal, ProposalAction, Relation, type Evidence, type ProposalStatus } from '#contracts';
import { InstantColumn, JsonColumn } from '#platform/database/columns';

/** The effects record what a transaction changed, in enough detail to undo it. */
const Effects = z.object({
  /** `before` is null for a memory that the transaction created. */
  versions: z.array(z.object({ id: z.string(), before: z.int().nullable(), after: z.int() })),
  relations: z.array(Relation),
});
export type Effects = z.infer<typeof Effects>;

@Entity({ schema: 'memory', name: 'proposals' })
export class StoredProposal {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ type: 'text' })
  status!: ProposalStatus;

  @JsonColumn(ProposalAction)
  action!: ProposalAction;

  @Column({ name: 'memory_ids', type: 'text', array: true })
  memoryIds!: string[];

  @JsonColumn(Proposal.shape.boundVersions, { name: 'bound_versions' })
  boundVersions!: Proposal['boundVersions'];

  /** This is the finding that the proposal is about, if the pair finder filed it. */
  @JsonColumn(Pair, { nullable: true })
  pair!: Pair | null;

  @Column({ type: 'text' })
  reason!: string;

  @JsonColumn(Proposal.shape.evidence)
  evidence!: Evidence[];

  /** Two proposals with the same fingerprint count as one. */
  @Column({ type: 'text' })
  fingerprint!: string;

  @JsonColumn(Actor)
  author!: Actor;

  @Column({ name: 'private_to', type: 'text', nullable: true })
  privateTo!: string | null;

  @JsonColumn(Proposal.shape.edits)
  edits!: Proposal['edits'];

  @JsonColumn(Actor, { nullable: true })
  reviewer!: Actor | null;

  @Column({ type: 'text', nullable: true })
  note!: string | null;

  /** This records what the proposal's approval changed. */
  @JsonColumn(Effects, { nullable: true })
  effects!: Effects | null;

  @InstantColumn({ name: 'created_at' })
  createdAt!: string;

  @InstantColumn({ name: 'decided_at', nullable: true })
  decidedAt!: string | null;
}
