import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { z } from 'zod';
import { EffectiveSettings, Fields, LoopPack, RunSummary, Trace, TRUST_LEVELS, type RunStatus } from '#contracts';
import { JsonColumn } from '#platform/database/columns';

export const RunRecord = RunSummary.omit({ status: true }).extend({
  settings: EffectiveSettings,
  trust: z.enum(TRUST_LEVELS),
  subject: z.string(),
  stepsDone: z.array(z.string()),
});
export type RunRecord = z.infer<typeof RunRecord>;

/** This maps a run without its two large columns, which lists and locks do not need. */
@Entity({ schema: 'loops', name: 'runs' })
export class StoredRun {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ name: 'loop_id', type: 'text' })
  loopId!: string;

  @Column({ type: 'text' })
  status!: RunStatus;

  @Column({ name: 'trigger_id', type: 'text' })
  triggerId!: string;

  @JsonColumn(RunRecord)
  record!: RunRecord;

  @Column({ name: 'created_at', type: 'timestamptz' })
  createdAt!: Date;
}

@Entity({ schema: 'loops', name: 'runs' })
export class RunWithContent extends StoredRun {
  @JsonColumn(Fields)
  output!: Fields;

  @JsonColumn(LoopPack, { name: 'context_pack', nullable: true })
  contextPack!: LoopPack | null;
}

@Entity({ schema: 'loops', name: 'traces' })
export class StoredTrace {
  @PrimaryColumn({ name: 'run_id', type: 'text' })
  runId!: string;

  /** A retried step produces the same digests, so its traces are stored only once. */
  @PrimaryColumn({ type: 'text' })
  digest!: string;

  /** Postgres numbers the traces in the order in which they are written. */
  @Column({ type: 'bigint', insert: false, update: false })
  key!: number;

  @JsonColumn(Trace)
  trace!: Trace;
}

/** Ties a proposal in the memory service's queue to the loop that filed it. */
@Entity({ schema: 'loops', name: 'proposals' })
export class ProposalLink {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column({ type: 'text' })
  id!: string;

  @Column({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @Column({ name: 'loop_id', type: 'text' })
  loopId!: string;

  /** This is the first run that filed the proposal. */
  @Column({ name: 'run_id', type: 'text', nullable: true })
  runId!: string | null;
}
