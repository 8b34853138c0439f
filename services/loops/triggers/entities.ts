import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { Trigger } from '#contracts';
import { JsonColumn } from '#platform/database/columns';

/** This maps a trigger without its full payload, which may be a whole log. */
@Entity({ schema: 'loops', name: 'triggers' })
export class StoredTrigger {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ name: 'dedupe_key', type: 'text', nullable: true })
  dedupeKey!: string | null;

  @JsonColumn(Trigger, { name: 'head' })
  trigger!: Trigger;

  @Column({ name: 'received_at', type: 'timestamptz' })
  receivedAt!: Date;
}

@Entity({ schema: 'loops', name: 'triggers' })
export class TriggerWithPayload extends StoredTrigger {
  @Column({ name: 'payload', type: 'text' })
  payloadJson!: string;
}

/** A row records a Schedule as it was last written to Temporal. */
@Entity({ schema: 'loops', name: 'schedules' })
export class AppliedSchedule {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ type: 'text' })
  cron!: string;
}

/** A row records the embedding model and release that a project was last seen with. */
@Entity({ schema: 'loops', name: 'retrievers' })
export class KnownRetriever {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  fingerprint!: string;
}
