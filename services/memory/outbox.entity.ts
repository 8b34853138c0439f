import { Entity } from 'typeorm';
import { OutboxEntry } from '#platform/bus/outbox-entry';

@Entity({ schema: 'memory', name: 'outbox' })
export class MemoryOutboxEntry extends OutboxEntry {}
