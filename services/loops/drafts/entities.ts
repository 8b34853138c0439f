import { Column, Entity, PrimaryColumn } from 'typeorm';
import { RunnerJob, RunnerResult } from '#contracts';
import { JsonColumn } from '#platform/database/columns';
import { Draft } from './draft.ts';

/** A job holds the runner's input and result. It is deleted, with its parts, when its run ends. */
@Entity({ schema: 'loops', name: 'jobs' })
export class StoredJob {
  @PrimaryColumn({ name: 'run_id', type: 'text' })
  runId!: string;

  @Column({ name: 'approval_id', type: 'text' })
  approvalId!: string;

  /** This counts how often the job has been handed to the runner. */
  @Column({ type: 'integer' })
  orders!: number;

  @Column({ name: 'ticket_hash', type: 'text', nullable: true })
  ticketHash!: string | null;

  @JsonColumn(RunnerJob)
  job!: RunnerJob;

  @JsonColumn(RunnerResult, { nullable: true })
  result!: RunnerResult | null;

  /** This is set once the result has been checked. */
  @JsonColumn(Draft, { nullable: true })
  draft!: Draft | null;
}

/** A part is a piece, in base64, of the git pack that holds a job's files. */
@Entity({ schema: 'loops', name: 'job_parts' })
export class JobPart {
  @PrimaryColumn({ name: 'run_id', type: 'text' })
  runId!: string;

  @PrimaryColumn({ type: 'integer' })
  part!: number;

  @Column({ type: 'text' })
  bytes!: string;
}
