import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A row with this task key says that the whole session was deleted. */
export const WHOLE_SESSION = '';

/**
 * A row records what has become of one task of a session. It holds no text, and stays after its note is shared or
 * deleted.
 */
@Entity({ schema: 'memory', name: 'session_tasks' })
export class SessionTask {
  @PrimaryColumn('integer', { name: 'store_id' })
  storeId!: number;

  @PrimaryColumn('text', { name: 'session_id' })
  sessionId!: string;

  @PrimaryColumn('text', { name: 'task_key' })
  taskKey!: string;

  @Column('text', { name: 'agent_session_id' })
  agentSessionId!: string;

  /** This digest of the task's turns shows whether the task has continued since its note was written. */
  @Column('text')
  digest!: string;

  @Column('boolean', { name: 'is_deleted' })
  isDeleted!: boolean;

  @Column('text', { name: 'note_id', nullable: true })
  noteId!: string | null;

  @Column('text', { name: 'shared_id', nullable: true })
  sharedId!: string | null;

  @Column('text', { name: 'proposal_id', nullable: true })
  proposalId!: string | null;

  @Column('timestamptz', { name: 'uploaded_at' })
  uploadedAt!: Date;
}
