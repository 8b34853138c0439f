import { Entity } from 'typeorm';
import { OutboxEntry } from '#platform/bus/outbox-entry';

@Entity({ schema: 'loops', name: 'outbox' })
export class LoopsOutboxEntry extends OutboxEntry {}
