import { Entity } from 'typeorm';
import { OutboxEntry } from '#platform/bus/outbox-entry';

@Entity({ schema: 'agents', name: 'outbox' })
export class AgentsOutboxEntry extends OutboxEntry {}
