import { Column, Entity, PrimaryColumn } from 'typeorm';

/**
 * Triggers renew a revision in the transaction that changes tokens or projects. A cache compares it to detect that it
 * is stale.
 */
@Entity({ schema: 'platform', name: 'revisions' })
export class Revision {
  @PrimaryColumn('text')
  name!: 'tokens' | 'projects';

  @Column('uuid')
  revision!: string;
}
