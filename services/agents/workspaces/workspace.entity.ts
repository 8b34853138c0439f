import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import { JsonColumn } from '#platform/database/columns';
import { WorkspaceRecord } from './lifecycle.ts';

/** The record is the workspace. The other columns repeat the parts of it by which workspaces are looked up. */
@Entity({ schema: 'agents', name: 'workspaces' })
export class StoredWorkspace {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  /** This is a digest of the workspace's person, host and worktree path. */
  @Column({ name: 'desk', type: 'text' })
  worktreeKey!: string;

  @Column({ name: 'session_id', type: 'text', nullable: true })
  agentSessionId!: string | null;

  @Column({ type: 'text' })
  repository!: string;

  /** These are the files that the workspace changes, with both names of a renamed one. */
  @Column({ type: 'text', array: true })
  paths!: string[];

  @Column({ name: 'last_heartbeat_at', type: 'timestamptz' })
  lastHeartbeatAt!: Date;

  @Column({ name: 'finished_at', type: 'timestamptz', nullable: true })
  finishedAt!: Date | null;

  @JsonColumn(WorkspaceRecord)
  record!: WorkspaceRecord;
}
