import { Entity, PrimaryColumn } from 'typeorm';

/** A row says that one decision record supersedes another, according to the records when they were last read. */
@Entity({ schema: 'memory', name: 'declared_successions' })
export class DeclaredSuccession {
  @PrimaryColumn('integer', { name: 'project_id' })
  projectId!: number;

  @PrimaryColumn('text', { name: 'from_id' })
  fromId!: string;

  @PrimaryColumn('text', { name: 'to_id' })
  toId!: string;
}
