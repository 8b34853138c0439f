import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import { AuditEntry } from '#contracts';
import { JsonColumn } from '#platform/database/columns';
import { Setting } from './resolve.ts';

@Entity({ schema: 'loops', name: 'settings' })
export class StoredSetting {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ name: 'loop_id', type: 'text' })
  loopId!: string;

  /** Null stands for all projects. */
  @Column({ name: 'project_id', type: 'integer', nullable: true })
  projectId!: number | null;

  /** Null stands for the whole project. */
  @Column({ type: 'text', nullable: true })
  repository!: string | null;

  @JsonColumn(Setting)
  value!: Setting;
}

@Entity({ schema: 'loops', name: 'audit' })
export class StoredAuditEntry {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ name: 'loop_id', type: 'text' })
  loopId!: string;

  @Column({ name: 'project_id', type: 'integer', nullable: true })
  projectId!: number | null;

  @JsonColumn(AuditEntry)
  entry!: AuditEntry;
}
