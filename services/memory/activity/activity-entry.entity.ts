import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import type { Activity } from '#contracts';

/** A row records one change, search or error. */
@Entity({ schema: 'memory', name: 'activity' })
export class ActivityEntry {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  /** It is null for an error of the whole server. */
  @Column({ name: 'project_id', type: 'integer', nullable: true })
  projectId!: number | null;

  @Column({ type: 'timestamptz' })
  at!: Date;

  @Column({ type: 'text' })
  level!: Activity['level'];

  @Column({ type: 'text' })
  kind!: string;

  @Column({ type: 'text' })
  actor!: string;

  @Column({ name: 'memory_ids', type: 'text', array: true })
  memoryIds!: string[];

  @Column({ type: 'text', nullable: true })
  message!: string | null;

  @Column({ type: 'text', nullable: true })
  query!: string | null;

  /** Only this person is shown the query. */
  @Column({ type: 'text', nullable: true })
  asker!: string | null;

  /** If true, the query is shown only to a token that opens the asker's private data. */
  @Column({ name: 'is_private', type: 'boolean', nullable: true })
  isPrivate!: boolean | null;
}
