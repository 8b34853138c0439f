import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A message's body that is too large for the bus, until its receiver has read it. */
@Entity({ schema: 'platform', name: 'blobs' })
export class LargePayload {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  @Column({ type: 'text' })
  body!: string;

  @Column({ name: 'created_at', type: 'timestamptz' })
  createdAt!: Date;
}
