import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import type { z } from 'zod';
import { operations, type Caller, type Role } from '#contracts';
import { InstantColumn, JsonColumn } from '#platform/database/columns';

/** A row alone does not show whether a token works, since an ancestor may be revoked. `token-table.ts` reads that too. */
@Entity({ schema: 'gateway', name: 'tokens' })
export class StoredToken {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ name: 'secret_hash', type: 'text' })
  secretHash!: string;

  @Column({ type: 'text' })
  name!: string;

  @Column({ type: 'text' })
  person!: string;

  @Column({ type: 'text' })
  kind!: Caller['kind'];

  @Column({ name: 'global_role', type: 'text', nullable: true })
  globalRole!: Role | null;

  @Column({ name: 'user_model', type: 'boolean' })
  userModel!: boolean;

  /** These are the ids of the tokens that this one was derived from, oldest first. Revoking any of them revokes it. */
  @Column({ type: 'text', array: true })
  ancestors!: string[];

  @Column({ name: 'created_at', type: 'timestamptz' })
  createdAt!: Date;

  @Column({ name: 'expires_at', type: 'timestamptz', nullable: true })
  expiresAt!: Date | null;

  @Column({ name: 'revoked_at', type: 'timestamptz', nullable: true })
  revokedAt!: Date | null;

  @Column({ name: 'last_used_at', type: 'timestamptz', nullable: true })
  lastUsedAt!: Date | null;
}

/** A grant names its project by id, so it follows a rename and never passes to a later project of the same name. */
@Entity({ schema: 'gateway', name: 'grants' })
export class StoredGrant {
  @PrimaryColumn({ name: 'token_id', type: 'text' })
  tokenId!: string;

  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  project!: string;

  @Column({ type: 'text' })
  role!: Role;
}

/** A row is a one-time link, or the session that such a link opened. */
@Entity({ schema: 'gateway', name: 'browser_sessions' })
export class BrowserSession {
  @PrimaryColumn({ name: 'secret_hash', type: 'text' })
  secretHash!: string;

  @Column({ type: 'text' })
  kind!: 'link' | 'session';

  @Column({ name: 'token_hash', type: 'text' })
  tokenHash!: string;

  @Column({ name: 'expires_at', type: 'timestamptz' })
  expiresAt!: Date;
}

const AuditRecord = operations.listAudit.output.shape.records.element.omit({ at: true });

@Entity({ schema: 'gateway', name: 'audit' })
export class AuditEntry {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @InstantColumn()
  at!: string;

  @JsonColumn(AuditRecord)
  record!: z.output<typeof AuditRecord>;
}
