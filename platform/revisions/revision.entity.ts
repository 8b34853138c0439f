import { Column, Entity, PrimaryColumn } from 'typeorm';

/** Triggers renew a revision in the transaction of any change to what it names. A cache compares it to stay exact. */
@Entity({ schema: 'platform', name: 'revisions' })
export class Revision {
  @PrimaryColumn('text')
  name!: 'tokens' | 'projects';

  @Column('uuid')
  revision!: string;
}
