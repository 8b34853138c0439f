import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

export type TaskKind = 'wake' | 'cancel' | 'announce';

/** A task is a call to Temporal or to a webhook that has yet to be made. */
@Entity({ schema: 'loops', name: 'errands' })
export class Task {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  kind!: TaskKind;

  /** This is the id of the run to wake or cancel, or of the approval to announce. */
  @Column({ type: 'text' })
  subject!: string;

  @Column({ type: 'integer' })
  attempts!: number;

  /** This is null once the task is parked. */
  @Column({ name: 'due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;
}
