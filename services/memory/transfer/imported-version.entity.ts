import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

/** A row records what an import did to one memory, in enough detail to undo it. */
@Entity({ schema: 'memory', name: 'imported_versions' })
export class ImportedVersion {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column('text', { name: 'import_id' })
  importId!: string;

  /** This is the project, or the person's store of notes in it. */
  @Column('integer', { name: 'project_id' })
  projectId!: number;

  @Column('text')
  person!: string;

  @Column('text', { name: 'memory_id' })
  memoryId!: string;

  /** This is null if the import created the memory. */
  @Column('integer', { nullable: true })
  before!: number | null;

  @Column('integer')
  after!: number;
}
