import { Column, Entity, PrimaryColumn } from 'typeorm';

/** This copy of a webhook's secret lets the gateway check a delivery while the loops service is unavailable. */
@Entity({ schema: 'gateway', name: 'webhook_secrets' })
export class WebhookSecret {
  @PrimaryColumn({ name: 'webhook_id', type: 'text' })
  webhookId!: string;

  @Column({ type: 'text' })
  sealed!: string;
}

/** A row is a delivery that waits for the loops service. */
@Entity({ schema: 'gateway', name: 'held_deliveries' })
export class HeldDelivery {
  @PrimaryColumn({ type: 'text' })
  id!: string;

  /** The delivery is encrypted, because nothing in it has been redacted yet. */
  @Column({ type: 'text' })
  sealed!: string;

  @Column({ name: 'received_at', type: 'timestamptz' })
  receivedAt!: Date;

  /** This is null while the delivery is parked. */
  @Column({ name: 'due_at', type: 'timestamptz', nullable: true })
  dueAt!: Date | null;

  @Column({ type: 'integer' })
  attempts!: number;
}
