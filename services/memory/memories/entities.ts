import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { Actor, Memory, type Change, type Relation, type Source } from '#contracts';
import { InstantColumn, JsonColumn } from '#platform/database/columns';

/** A row is one version of one memory. An edit adds a row, and sets `replacedAt` on the one before. */
@Entity({ schema: 'memory', name: 'versions' })
export class VersionRecord {
  /** This is the version's key in the two search indexes. */
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  doc!: number;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ type: 'integer' })
  version!: number;

  /** This is the memory's position in its project's order of arrival. */
  @Column({ type: 'bigint' })
  sequence!: number;

  @Column({ type: 'text' })
  status!: Memory['status'];

  @Column({ type: 'text' })
  text!: string;

  @Column({ type: 'text' })
  summary!: string;

  @Column({ type: 'text', array: true })
  keywords!: string[];

  @Column({ type: 'text' })
  type!: string;

  @Column({ type: 'text', array: true })
  tags!: string[];

  @Column({ type: 'smallint' })
  importance!: number;

  @Column({ type: 'double precision' })
  confidence!: number;

  @JsonColumn(Memory.shape.sources)
  sources!: Source[];

  @InstantColumn({ name: 'occurred_at' })
  occurredAt!: string;

  @Column({ name: 'occurred_given', type: 'boolean' })
  occurredGiven!: boolean;

  @Column({ type: 'text', nullable: true })
  thread!: string | null;

  @Column({ name: 'thread_key', type: 'integer', nullable: true })
  threadKey!: number | null;

  @Column({ name: 'thread_position', type: 'integer', nullable: true })
  threadPosition!: number | null;

  @Column({ type: 'text', nullable: true })
  speaker!: string | null;

  @Column({ name: 'external_id', type: 'text', nullable: true })
  externalId!: string | null;

  @Column({ name: 'stale_reason', type: 'text', nullable: true })
  staleReason!: string | null;

  @Column({ name: 'content_hash', type: 'text' })
  contentHash!: string;

  /** This is the number of the version's terms, which BM25 needs. */
  @Column({ type: 'integer' })
  length!: number;

  /** For a conversation turn, this counts the terms that the turns before it had not used. */
  @Column({ type: 'integer', nullable: true })
  novelty!: number | null;

  @Column({ type: 'boolean' })
  asks!: boolean;

  @Column({ name: 'tells_time', type: 'boolean' })
  tellsTime!: boolean;

  @JsonColumn(Actor)
  author!: Actor;

  @Column({ type: 'text' })
  change!: Change;

  @JsonColumn(Actor, { name: 'changed_by' })
  changedBy!: Actor;

  @InstantColumn({ name: 'created_at' })
  createdAt!: string;

  @InstantColumn({ name: 'worded_at' })
  wordedAt!: string;

  @InstantColumn({ name: 'updated_at' })
  updatedAt!: string;

  @InstantColumn({ name: 'deleted_at', nullable: true })
  deletedAt!: string | null;

  /** It is null on the current version. */
  @InstantColumn({ name: 'replaced_at', nullable: true })
  replacedAt!: string | null;
}

/** A thread is a conversation or a document, whose memories keep their order. */
@Entity({ schema: 'memory', name: 'threads' })
export class Thread {
  @PrimaryGeneratedColumn('identity', { type: 'integer' })
  key!: number;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  name!: string;

  @Column({ name: 'last_position', type: 'integer' })
  lastPosition!: number;

  /** This is the number of terms in the thread's active memories, which BM25 needs. */
  @Column({ type: 'bigint' })
  length!: number;
}

@Entity({ schema: 'memory', name: 'relations' })
export class StoredRelation {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @PrimaryColumn({ name: 'from_id', type: 'text' })
  fromId!: string;

  @PrimaryColumn({ name: 'to_id', type: 'text' })
  toId!: string;

  @PrimaryColumn({ type: 'text' })
  type!: Relation['type'];

  @InstantColumn({ name: 'created_at' })
  createdAt!: string;
}
