import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { InstantColumn } from '#platform/database/columns';

/** A row is a project, a user model or a person's store of session notes. Locking the row is its write lock. */
@Entity({ schema: 'memory', name: 'projects' })
export class StoredProject {
  @PrimaryGeneratedColumn('identity', { type: 'integer' })
  id!: number;

  /** Only a project has a slug. */
  @Column({ type: 'text', nullable: true })
  slug!: string | null;

  /** Only a user model or a store of notes has an owner. */
  @Column({ type: 'text', nullable: true })
  owner!: string | null;

  /** This is the project to which a store of notes belongs. */
  @Column({ name: 'parent_id', type: 'integer', nullable: true })
  parentId!: number | null;

  @Column({ name: 'review_agent_writes', type: 'boolean' })
  reviewAgentWrites!: boolean;

  @Column({ name: 'shares_notes', type: 'boolean' })
  sharesNotes!: boolean;

  @Column({ name: 'last_sequence', type: 'bigint' })
  lastSequence!: number;

  @Column({ name: 'active_count', type: 'integer' })
  activeMemories!: number;

  /** This is the number of terms in the active memories, which BM25 needs. */
  @Column({ name: 'total_length', type: 'bigint' })
  totalLength!: number;

  /**
   * This is when versions were last erased. It starts as `-infinity`, which a Date cannot hold, so it is not selected.
   */
  @Column({ name: 'purged_at', type: 'timestamptz', select: false })
  purgedAt!: Date;

  @InstantColumn({ name: 'created_at' })
  createdAt!: string;
}

/** A remote is a repository's address, by which a checkout finds its project. */
@Entity({ schema: 'memory', name: 'remotes' })
export class Remote {
  @PrimaryColumn({ type: 'text' })
  remote!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** This is the address to which the repository has moved. */
  @Column({ type: 'text', nullable: true })
  successor!: string | null;

  /** If true, an earlier release stored the address without its port, so a checkout with any port may mean it. */
  @Column({ name: 'is_released_spelling', type: 'boolean' })
  isReleasedSpelling!: boolean;
}
