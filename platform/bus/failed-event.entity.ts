import { Column, Entity, PrimaryColumn } from 'typeorm';
import { ProjectEvent } from '#contracts';
import { JsonColumn } from '../database/columns.ts';

/** An event that one of its consumers has failed on. The cause is in the log alone, since it may quote a user's text. */
@Entity({ schema: 'platform', name: 'failed_events' })
export class FailedEvent {
  @PrimaryColumn({ type: 'text' })
  consumer!: string;

  @PrimaryColumn({ name: 'event_id', type: 'text' })
  eventId!: string;

  @JsonColumn(ProjectEvent)
  event!: ProjectEvent;

  @Column({ type: 'integer' })
  attempts!: number;

  /** When it is tried next. Null once it is parked. */
  @Column({ name: 'due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;
}
