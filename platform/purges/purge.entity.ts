import { Column, Entity, PrimaryColumn } from 'typeorm';
import { PurgeCounts, TextDigest, type PurgeStep } from '#contracts';
import { JsonColumn } from '../database/columns.ts';

/**
 * A purge, recorded only by ids and digests. Every service reads this table, so none depends on the bus to hear of one.
 */
@Entity({ schema: 'platform', name: 'purges' })
export class Purge {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ name: 'memory_ids', type: 'text', array: true })
  memoryIds!: string[];

  @Column({ name: 'proposal_ids', type: 'text', array: true })
  proposalIds!: string[];

  @JsonColumn(TextDigest.array())
  digests!: TextDigest[];

  /** The steps that have yet to be taken. */
  @Column({ type: 'text', array: true })
  pending!: PurgeStep[];

  @JsonColumn(PurgeCounts)
  copies!: PurgeCounts;

  /** If true, the project accepts its texts again. */
  @Column({ name: 'is_lifted', type: 'boolean' })
  isLifted!: boolean;

  @Column({ name: 'created_at', type: 'timestamptz' })
  createdAt!: Date;
}
