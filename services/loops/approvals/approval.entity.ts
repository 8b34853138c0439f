import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import { z } from 'zod';
import { Approval } from '#contracts';
import { JsonColumn } from '#platform/database/columns';

export const ApprovalRecord = Approval.extend({
  /** During an upgrade, a replica of the first release may still file an approval without this. */
  failure: Approval.shape.failure.default(null),
  /** This is the action's digest before any edit. */
  askedFor: z.string(),
});
export type ApprovalRecord = z.infer<typeof ApprovalRecord>;

@Entity({ schema: 'loops', name: 'approvals' })
export class StoredApproval {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ name: 'run_id', type: 'text', nullable: true })
  runId!: string | null;

  /** An approval that has expired still says `pending` here. The readers in `approval-table.ts` correct that. */
  @JsonColumn(ApprovalRecord)
  record!: ApprovalRecord;

  @Column({ name: 'lease_holder', type: 'text', nullable: true })
  leaseHolder!: string | null;

  @Column({ name: 'leased_until', type: 'timestamptz', nullable: true })
  leasedUntil!: Date | null;
}
