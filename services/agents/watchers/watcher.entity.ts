import { Column, Entity, PrimaryColumn } from 'typeorm';
import { WatcherReport } from '#contracts';
import { JsonColumn } from '#platform/database/columns';

@Entity({ schema: 'agents', name: 'watchers' })
export class Watcher {
  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @PrimaryColumn({ type: 'text' })
  owner!: string;

  @PrimaryColumn({ type: 'text' })
  id!: string;

  @JsonColumn(WatcherReport)
  report!: WatcherReport;

  @Column({ name: 'heartbeat_at', type: 'timestamptz' })
  heartbeatAt!: Date;
}
