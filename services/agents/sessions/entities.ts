import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { TranscriptEntry, type SessionCli } from '#contracts';
import { JsonColumn } from '#platform/database/columns';
import { SessionRecord } from './session-record.ts';

@Entity({ schema: 'agents', name: 'sessions' })
export class StoredSession {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  owner!: string;

  @Column({ name: 'agent_cli', type: 'text' })
  agentCli!: SessionCli;

  @Column({ name: 'agent_session_id', type: 'text' })
  agentSessionId!: string;

  /** This is null once its owner has deleted the session. The row stays, so that it is not uploaded again. */
  @JsonColumn(SessionRecord, { nullable: true })
  record!: SessionRecord | null;

  @Column({ name: 'updated_at', type: 'timestamptz' })
  updatedAt!: Date;
}

/** This maps the same row, with the columns of the queue from which session notes are made. */
@Entity({ schema: 'agents', name: 'sessions' })
export class QueuedSession extends StoredSession {
  /** Notes are made only of the entries after this position. */
  @Column({ name: 'notes_after', type: 'integer' })
  notesAfter!: number;

  @Column({ name: 'notes_due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;

  @Column({ name: 'notes_tries', type: 'integer' })
  attempts!: number;

  /** The lease is separate from `dueAt`, because an upload changes `dueAt` while a replica holds the session. */
  @Column({ name: 'notes_leased_until', type: 'timestamptz' })
  leasedUntil!: Date;
}

@Entity({ schema: 'agents', name: 'session_entries' })
export class SessionEntry {
  @PrimaryColumn({ name: 'session_key', type: 'bigint' })
  sessionKey!: number;

  /** Positions count from 1, without gaps. */
  @PrimaryColumn({ type: 'integer' })
  position!: number;

  @Column({ type: 'text' })
  id!: string;

  @JsonColumn(TranscriptEntry)
  entry!: TranscriptEntry;

  /** A purge of any of these memories erases the entry's text. */
  @Column({ name: 'memory_ids', type: 'text', array: true })
  memoryIds!: string[];
}

/** A row holds the largest token counts that were reported under one id, so a repeated report is not counted twice. */
@Entity({ schema: 'agents', name: 'session_usage' })
export class SessionUsage {
  @PrimaryColumn({ name: 'session_key', type: 'bigint' })
  sessionKey!: number;

  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ type: 'bigint' })
  input!: number;

  @Column({ name: 'cache_read', type: 'bigint' })
  cacheRead!: number;

  @Column({ name: 'cache_write', type: 'bigint' })
  cacheWrite!: number;

  @Column({ type: 'bigint' })
  output!: number;
}

/** These ids are kept because a transcript may arrive after the purge of a memory that it shows. */
@Entity({ schema: 'agents', name: 'purged_memories' })
export class PurgedMemory {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @PrimaryColumn({ name: 'memory_id', type: 'text' })
  memoryId!: string;
}
