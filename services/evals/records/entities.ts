import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';
import type { z } from 'zod';
import { operations } from '#contracts';
import { JsonColumn } from '#platform/database/columns';

const ListedRun = operations.listEvalRuns.output.shape.runs.element;
const Results = operations.getEvalRun.output.shape.results;
const ListedComparison = operations.listEvalComparisons.output.shape.comparisons.element;

abstract class EvalRecord {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ type: 'text' })
  suite!: string;
}

@Entity({ schema: 'evals', name: 'runs' })
export class StoredEvalRun extends EvalRecord {
  @JsonColumn(ListedRun)
  figures!: z.output<typeof ListedRun>;

  /** These are stored apart from the figures, so that a list does not read them. */
  @JsonColumn(Results)
  results!: z.output<typeof Results>;
}

@Entity({ schema: 'evals', name: 'comparisons' })
export class StoredEvalComparison extends EvalRecord {
  @JsonColumn(ListedComparison)
  figures!: z.output<typeof ListedComparison>;
}
