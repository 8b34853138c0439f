import { Entity, PrimaryColumn } from 'typeorm';

/**
 * A row names a Qdrant collection of a store that a restore has replaced. It is deleted once the collection has been
 * dropped.
 */
@Entity({ schema: 'memory', name: 'abandoned_collections' })
export class AbandonedCollection {
  @PrimaryColumn({ type: 'text' })
  name!: string;
}
