import { Column, Entity, PrimaryColumn } from 'typeorm';
import { InstantColumn } from '#platform/database/columns';
import type { AnchorCheck } from './plan.ts';

/** A row holds the commit at which a repository's default branch was last verified. */
@Entity({ schema: 'memory', name: 'checked_commits' })
export class StoredCheckedCommit {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @PrimaryColumn({ type: 'text' })
  repository!: string;

  @Column({ type: 'text' })
  commit!: string;

  @InstantColumn({ name: 'committed_at' })
  committedAt!: string;

  /** The versions up to this doc have been checked at that commit. */
  @Column({ type: 'bigint' })
  through!: number;
}

/** A row holds what one repository's last report said about one memory. */
@Entity({ schema: 'memory', name: 'anchor_standings' })
export class AnchorState implements AnchorCheck {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @PrimaryColumn({ name: 'memory_id', type: 'text' })
  memoryId!: string;

  @PrimaryColumn({ type: 'text' })
  repository!: string;

  /** It names any version of the memory, so that a purge deletes this row too. */
  @Column({ type: 'bigint' })
  doc!: number;

  @Column({ type: 'text', array: true })
  landed!: string[];

  @Column({ type: 'text', nullable: true })
  finding!: string | null;

  @Column({ type: 'text', nullable: true })
  reason!: string | null;
}
