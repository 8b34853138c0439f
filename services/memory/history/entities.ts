import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { CommitFile, type CommitRecord } from '#contracts';
import { JsonColumn } from '#platform/database/columns';

@Entity({ schema: 'memory', name: 'commits' })
export class StoredCommit {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column('integer', { name: 'project_id' })
  projectId!: number;

  @Column('text')
  repository!: string;

  @Column('text')
  commit!: string;

  /** A commit and its rebased copy have the same external id. */
  @Column('text', { name: 'external_id' })
  externalId!: string;

  /** This memory holds the commit's message. If it is deleted, agents are not told of the commit. */
  @Column('text', { name: 'memory_id', nullable: true })
  memoryId!: string | null;

  @Column('text', { name: 'silent_subject', nullable: true })
  silentSubject!: string | null;

  /** This is true if the message has a body that explains the change. */
  @Column('boolean', { name: 'has_body' })
  hasBody!: boolean;

  @Column('text')
  kind!: CommitRecord['kind'];

  @Column('text', { nullable: true })
  reverts!: string | null;

  @Column('timestamptz', { name: 'authored_at' })
  authoredAt!: Date;

  @Column('timestamptz', { name: 'committed_at' })
  committedAt!: Date;

  @Column('boolean', { name: 'is_merged' })
  isMerged!: boolean;

  @Column('integer', { name: 'file_count' })
  fileCount!: number;
}

@Entity({ schema: 'memory', name: 'commit_files' })
export class StoredCommitFile {
  @PrimaryColumn('bigint', { name: 'commit_key' })
  commitKey!: number;

  @PrimaryColumn('text')
  path!: string;

  @Column('integer', { name: 'project_id' })
  projectId!: number;

  /** This is the path's last segment, by which people usually name a file. */
  @Column('text')
  name!: string;

  @Column('text')
  change!: CommitFile['change'];

  @Column('text', { name: 'renamed_from', nullable: true })
  renamedFrom!: string | null;

  @JsonColumn(CommitFile.shape.ranges)
  ranges!: CommitFile['ranges'];

  @Column('text', { array: true })
  symbols!: string[];

  @Column('integer', { array: true })
  added!: number[];

  @Column('integer', { array: true })
  removed!: number[];
}

/** A row holds the commit up to which a repository's default branch has been ingested. */
@Entity({ schema: 'memory', name: 'followed_branches' })
export class FollowedBranch {
  @PrimaryColumn('integer', { name: 'project_id' })
  projectId!: number;

  @PrimaryColumn('text')
  repository!: string;

  @Column('text')
  commit!: string;

  @Column('timestamptz', { name: 'committed_at' })
  committedAt!: Date;
}

/** A row counts what a machine has announced that it will send. It expires, since that machine may never come back. */
@Entity({ schema: 'memory', name: 'backlog' })
export class BacklogEntry {
  @PrimaryColumn('integer', { name: 'project_id' })
  projectId!: number;

  /** This is the session's owner, or empty for the team's commits. */
  @PrimaryColumn('text')
  owner!: string;

  /** This is a repository, or the agent's own id of a session. */
  @PrimaryColumn('text')
  source!: string;

  @Column('integer')
  count!: number;

  @Column('timestamptz', { name: 'expires_at' })
  expiresAt!: Date;
}
