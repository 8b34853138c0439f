import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import { JsonColumn } from '#platform/database/columns';
import { ModelChoice, type ChosenModel } from '../embedding/model-choice.ts';

/** A space is an embedding model together with the vectors that it has made. */
@Entity({ schema: 'memory', name: 'spaces' })
export class StoredSpace implements ChosenModel {
  @PrimaryGeneratedColumn('identity', { type: 'integer' })
  key!: number;

  @Column({ type: 'text' })
  identity!: string;

  @Column({ type: 'text' })
  name!: string;

  @JsonColumn(ModelChoice)
  choice!: ModelChoice;

  /** One space serves searches. During a move to another model, a second is filling. */
  @Column({ type: 'text' })
  state!: 'serving' | 'filling' | 'retired' | 'erased';

  /** This is set only on the model that the settings last named. */
  @JsonColumn(ModelChoice, { name: 'configured_choice', nullable: true })
  configuredChoice!: ModelChoice | null;

  @Column({ name: 'retired_at', type: 'timestamptz', nullable: true })
  retiredAt!: Date | null;

  /** This is the name of the space's collection in Qdrant. */
  @Column({ type: 'text', nullable: true })
  collection!: string | null;

  /** It counts the rebuilds of the collection that have begun. */
  @Column({ type: 'integer' })
  build!: number;

  @Column({ name: 'finished_build', type: 'integer' })
  finishedBuild!: number;
}
