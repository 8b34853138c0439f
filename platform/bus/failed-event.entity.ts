import { Column, Entity, PrimaryColumn } from 'typeorm';
import { ProjectEvent } from '#contracts';
import { JsonColumn } from '../database/columns.ts';

/** An event that one of its consumers has failed on. The cause is only logged, since it may quote a user's text. */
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

  /** The time of the next attempt, or null once the event is parked. */
  @Column({ name: 'due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;
}
