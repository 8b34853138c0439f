import { Column, Entity, PrimaryColumn } from 'typeorm';
import { InstantColumn } from '#platform/database/columns';

@Entity({ schema: 'loops', name: 'repositories' })
export class ConnectedRepository {
  /** Connecting a repository again keeps its id, which is part of its webhook's address. */
  @PrimaryColumn({ type: 'text', update: false })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  remote!: string;

  @Column({ type: 'text' })
  url!: string;

  /** This is null for a folder that has no remote on GitHub. */
  @Column({ name: 'api_url', type: 'text', nullable: true })
  apiUrl!: string | null;

  @Column({ type: 'text', array: true })
  checks!: string[];

  @Column({ name: 'sealed_token', type: 'text', nullable: true })
  sealedToken!: string | null;

  @Column({ name: 'sealed_webhook_secret', type: 'text' })
  sealedWebhookSecret!: string;

  @Column({ type: 'text', nullable: true })
  head!: string | null;

  @InstantColumn({ name: 'fetched_at', nullable: true })
  fetchedAt!: string | null;

  @Column({ type: 'text', nullable: true })
  failure!: string | null;

  @Column({ type: 'integer' })
  attempts!: number;

  /** This is when its mirror is fetched next, or null once it is parked. */
  @Column({ name: 'due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;
}
