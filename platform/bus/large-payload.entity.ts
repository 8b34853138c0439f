import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A message body that is too large for the bus waits here until its receiver reads it. */
@Entity({ schema: 'platform', name: 'blobs' })
export class LargePayload {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ type: 'text' })
  body!: string;

  @Column({ name: 'created_at', type: 'timestamptz' })
  createdAt!: Date;
}
