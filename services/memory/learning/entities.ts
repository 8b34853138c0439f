import { Column, Entity, PrimaryColumn } from 'typeorm';
import { z } from 'zod';
import { operations } from '#contracts';
import { InstantColumn, JsonColumn } from '#platform/database/columns';
import type { QueueItem } from '#platform/queues/retries';

const Outcome = operations.learningStatus.output.shape.sessions.element.omit({ id: true, at: true }).extend({
  /** After a failure, this counts the calls to the language model that the failed attempts have made. */
  modelCalls: z.int().optional(),
});
export type Outcome = z.infer<typeof Outcome>;

/** A row records how much of a finished session has been learnt from. It holds no text. */
@Entity({ schema: 'memory', name: 'learning_sessions' })
export class LearningSession implements QueueItem {
  @PrimaryColumn({ name: 'session_id', type: 'text' })
  sessionId!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** It is null until the transcript has been read. */
  @Column({ type: 'text', nullable: true })
  owner!: string | null;

  @Column({ name: 'learnt_entries', type: 'integer' })
  learntEntries!: number;

  /** This counts how often the session has finished, so that a finish during an attempt is noticed. */
  @Column({ type: 'integer' })
  finishes!: number;

  @Column({ name: 'tries', type: 'integer' })
  attempts!: number;

  @Column({ name: 'due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;

  @JsonColumn(Outcome, { nullable: true })
  outcome!: Outcome | null;

  @InstantColumn({ name: 'updated_at' })
  updatedAt!: string;
}

/** A row records one of the last hour's automatic calls to the language model. The table has no primary key. */
@Entity({ schema: 'memory', name: 'learning_calls' })
export class LearningCall {
  @PrimaryColumn({ type: 'text' })
  owner!: string;

  @PrimaryColumn({ type: 'timestamptz' })
  at!: Date;
}
