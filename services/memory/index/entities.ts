import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import type { QueueItem } from '#platform/queues/retries';

/** A `refill` job embeds a version with the model that the store is moving to. */
export type JobKind = 'embed' | 'refill' | 'pair';

/** A row is one piece of background work on one version. */
@Entity({ schema: 'memory', name: 'jobs' })
export class IndexJob implements QueueItem {
  @PrimaryColumn({ type: 'bigint' })
  doc!: number;

  @PrimaryColumn({ type: 'text' })
  kind!: JobKind;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** The jobs of a large load wait until the others are done. */
  @Column({ type: 'boolean' })
  bulk!: boolean;

  @Column({ name: 'queued_at', type: 'timestamptz' })
  queuedAt!: Date;

  @Column({ name: 'leased_until', type: 'timestamptz', nullable: true, select: false })
  dueAt!: Date | null;

  @Column({ type: 'integer' })
  attempts!: number;
}

/**
 * A row is one term of one version. The table has millions of rows and no primary key, so searches read it with SQL.
 */
@Entity({ schema: 'memory', name: 'postings' })
export class Posting {
  @PrimaryColumn({ type: 'bigint' })
  doc!: number;

  @PrimaryColumn({ type: 'text' })
  term!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'integer' })
  frequency!: number;

  /** This is the number of terms in the version. */
  @Column({ type: 'integer' })
  length!: number;

  @Column({ name: 'thread_key', type: 'integer', nullable: true })
  threadKey!: number | null;

  /** It is false once the version has been replaced. */
  @Column({ type: 'boolean' })
  live!: boolean;
}

/** A row is the vector of one passage in one model's space. Searches read it with SQL. */
@Entity({ schema: 'memory', name: 'vectors' })
export class PassageVector {
  @PrimaryColumn({ type: 'bigint' })
  doc!: number;

  @PrimaryColumn({ type: 'integer' })
  chunk!: number;

  @PrimaryColumn({ type: 'integer' })
  space!: number;

  /** The key grows with each insert, so that a resident index can continue from the last one that it read. */
  @Column({ type: 'bigint' })
  key!: number;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'boolean' })
  live!: boolean;

  @Column({ type: 'vector' })
  embedding!: number[];
}

/**
 * A row names a passage whose change has not been copied to Qdrant yet. Triggers on the vectors table write these rows.
 */
@Entity({ schema: 'memory', name: 'vector_changes' })
export class VectorChange {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'integer' })
  space!: number;

  @Column({ type: 'bigint' })
  doc!: number;

  @Column({ type: 'integer' })
  chunk!: number;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** This is true if the change is part of a rebuild. */
  @Column({ type: 'boolean' })
  bulk!: boolean;

  @Column({ name: 'queued_at', type: 'timestamptz' })
  queuedAt!: Date;
}
