import { Column, PrimaryGeneratedColumn } from 'typeorm';
import { ProjectEvent } from '#contracts';
import { JsonColumn } from '../database/columns.ts';

/** An event that waits for the bus. Each service extends this with the entity of its own outbox table. */
export abstract class OutboxEntry {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @JsonColumn(ProjectEvent)
  event!: ProjectEvent;

  @Column({ name: 'leased_until', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;

  @Column({ type: 'integer' })
  attempts!: number;
}
