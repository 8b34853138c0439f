import { Entity, PrimaryColumn } from 'typeorm';
import type { z } from 'zod';
import { Caller } from '#contracts';
import { InstantColumn, JsonColumn } from '#platform/database/columns';

const Roles = Caller.pick({ globalRole: true, grants: true });
export type Roles = z.infer<typeof Roles>;

/** A row is someone who has used single sign-on, or whom an admin has removed. */
@Entity({ schema: 'gateway', name: 'people' })
export class Person {
  @PrimaryColumn({ type: 'text' })
  person!: string;

  /** These are the roles that they last had, or null if an admin has removed them. */
  @JsonColumn(Roles, { nullable: true })
  roles!: Roles | null;

  @InstantColumn()
  since!: string;
}
