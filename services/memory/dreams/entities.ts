import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { z } from 'zod';
import { Dream, DreamReceipt, type DreamStep } from '#contracts';
import { InstantColumn, JsonColumn } from '#platform/database/columns';

export const DreamFacts = Dream.pick({
  examined: true,
  deferred: true,
  discarded: true,
  model: true,
  tokens: true,
  author: true,
});
export type DreamFacts = z.infer<typeof DreamFacts>;

/**
 * A row holds a plan, and later the receipt of its decision. The table is unlogged, since a plan need not survive a
 * restart.
 */
@Entity({ schema: 'memory', name: 'dreams' })
export class StoredDream {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  status!: Dream['status'];

  @JsonColumn(Dream.shape.steps)
  steps!: DreamStep[];

  @JsonColumn(DreamFacts)
  facts!: DreamFacts;

  @JsonColumn(DreamReceipt, { nullable: true })
  receipt!: DreamReceipt | null;

  /** The plan looked at the memories after this sequence. */
  @Column({ name: 'window_after', type: 'bigint' })
  windowAfter!: number;

  @InstantColumn({ name: 'created_at' })
  createdAt!: string;

  @InstantColumn({ name: 'expires_at' })
  expiresAt!: string;
}

@Entity({ schema: 'memory', name: 'dream_progress' })
export class DreamProgress {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** The next dream begins after this sequence. */
  @Column({ name: 'window_after', type: 'bigint' })
  windowAfter!: number;

  /**
   * This is when the schedule last retired duplicates. It starts as `-infinity`, which a Date cannot hold, so it is not
   * selected.
   */
  @Column({ name: 'consolidated_at', type: 'timestamptz', select: false })
  consolidatedAt!: Date;
}
