import { Column, Entity, PrimaryColumn } from 'typeorm';

/** The tokens that one feature of one project spent on one model in a day. */
@Entity({ schema: 'platform', name: 'model_spend' })
export class DailySpend {
  @PrimaryColumn({ type: 'date' })
  day!: string;

  @PrimaryColumn({ name: 'project_id', type: 'integer' })
  projectId!: number;

  @PrimaryColumn({ type: 'text' })
  feature!: string;

  @PrimaryColumn({ type: 'text' })
  model!: string;

  @Column({ type: 'bigint' })
  tokens!: number;
}
