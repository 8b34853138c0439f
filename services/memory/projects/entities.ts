import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { InstantColumn } from '#platform/database/columns';

/** A project, a user model or a person's store of session notes. Its row is also its write lock. */
@Entity({ schema: 'memory', name: 'projects' })
export class StoredProject {
  @PrimaryGeneratedColumn('identity', { type: 'integer' })
  id!: number;

  /** Only a project has one. */
  @Column({ type: 'text', nullable: true })
  slug!: string | null;

  /** Only a user model or a store of notes has one. */
  @Column({ type: 'text', nullable: true })
  owner!: string | null;

  /** The project to which a store of notes belongs. */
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

  /** The number of terms in its active memories, for BM25. */
  @Column({ name: 'total_length', type: 'bigint' })
  totalLength!: number;

  /** When versions were last erased from it. It is `-infinity` at first, which no Date can hold. */
  @Column({ name: 'purged_at', type: 'timestamptz', select: false })
  purgedAt!: Date;

  @InstantColumn({ name: 'created_at' })
  createdAt!: string;
}

/** A repository's address, by which a checkout finds its project. */
@Entity({ schema: 'memory', name: 'remotes' })
export class Remote {
  @PrimaryColumn({ type: 'text' })
  remote!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** The address to which the repository has moved. */
  @Column({ type: 'text', nullable: true })
  successor!: string | null;

  /** An earlier release stored it without its port, so a checkout with any port may mean it. */
  @Column({ name: 'is_released_spelling', type: 'boolean' })
  isReleasedSpelling!: boolean;
}
