import { ToolSchema, type Tool } from '@modelcontextprotocol/sdk/types.js';
import { Column, Entity, PrimaryColumn, type ValueTransformer } from 'typeorm';
import type { Enrollment } from '#contracts';
import { parseStored } from '#platform/database/stored-json';

/** A row is a person's latest request for consent to the workspace services. */
@Entity({ schema: 'gateway', name: 'enrollments' })
export class ConsentRequest {
  @PrimaryColumn({ type: 'text' })
  person!: string;

  @Column({ type: 'text' })
  id!: string;

  @Column({ type: 'text' })
  status!: Exclude<Enrollment['status'], 'disconnected'>;

  @Column({ type: 'text', nullable: true })
  reason!: string | null;

  @Column({ name: 'expires_at', type: 'timestamptz' })
  expiresAt!: Date;

  /** While the request is pending, this is the hash of what the browser must bring next. */
  @Column({ name: 'state_hash', type: 'text', nullable: true })
  stateHash!: string | null;

  /** While the request is pending, this is its encrypted `Progress`. */
  @Column({ type: 'text', nullable: true })
  sealed!: string | null;
}

const Tools = ToolSchema.array();
const AS_TOOLS: ValueTransformer = {
  to: (value: unknown) => value,
  from: (value: unknown) => parseStored(Tools, value, 'ServiceCredential.tools'),
};

@Entity({ schema: 'gateway', name: 'service_credentials' })
export class ServiceCredential {
  @PrimaryColumn({ type: 'text' })
  person!: string;

  @PrimaryColumn({ type: 'text' })
  service!: string;

  @Column({ type: 'text' })
  url!: string;

  /** This is the encrypted `Credential`. */
  @Column({ type: 'text' })
  sealed!: string;

  /** This is set by the one request that is using the refresh token. */
  @Column({ name: 'leased_until', type: 'timestamptz', nullable: true })
  leasedUntil!: Date | null;

  /** The column is `json`, which unlike `jsonb` keeps the order of a tool's arguments. */
  @Column({ type: 'json', transformer: AS_TOOLS })
  tools!: Tool[];

  @Column({ name: 'listed_at', type: 'timestamptz' })
  listedAt!: Date;
}
