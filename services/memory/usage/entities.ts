import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import type { ToldMemory } from '#contracts';

/**
 * A telling records that a hook or a tool showed an agent some text. It holds none of that text, and only its person
 * can read it.
 */
@Entity({ schema: 'memory', name: 'tellings' })
export class StoredTelling {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column('integer', { name: 'project_id' })
  projectId!: number;

  @Column('text')
  person!: string;

  @Column('text')
  id!: string;

  /** This is true if it came with a token that opens the person's data. Only such a token can read it. */
  @Column('boolean', { name: 'is_private' })
  isPrivate!: boolean;

  @Column('text')
  actor!: string;

  @Column('text', { name: 'agent_session_id', nullable: true })
  agentSessionId!: string | null;

  @Column('text')
  via!: string;

  @Column('integer')
  characters!: number;

  @Column('timestamptz')
  at!: Date;
}

@Entity({ schema: 'memory', name: 'told_memories' })
export class StoredToldMemory {
  @PrimaryColumn('bigint')
  telling!: number;

  @PrimaryColumn('integer')
  place!: number;

  /** This is the project, the store of session notes or the user model that holds the memory. */
  @Column('integer', { name: 'holder_id' })
  holderId!: number;

  @Column('text', { name: 'memory_id' })
  memoryId!: string;

  /** This is the version that was told. */
  @Column('bigint')
  doc!: number;

  @Column('integer')
  characters!: number;

  @Column('text', { nullable: true })
  form!: NonNullable<ToldMemory['form']> | null;
}

/** A total is kept after its tellings have expired, so that "never told" stays correct. */
@Entity({ schema: 'memory', name: 'told_totals' })
export class ToldTotal {
  @PrimaryColumn('integer', { name: 'holder_id' })
  holderId!: number;

  @PrimaryColumn('text', { name: 'memory_id' })
  memoryId!: string;

  @Column('bigint')
  doc!: number;

  @Column('integer')
  times!: number;

  @Column('timestamptz', { name: 'first_at' })
  firstAt!: Date;

  @Column('timestamptz', { name: 'last_at' })
  lastAt!: Date;
}

@Entity({ schema: 'memory', name: 'helpful_marks' })
export class HelpfulMark {
  @PrimaryColumn('integer', { name: 'holder_id' })
  holderId!: number;

  @PrimaryColumn('text', { name: 'memory_id' })
  memoryId!: string;

  @PrimaryColumn('text')
  person!: string;

  /** This is `person`, or `agent` followed by the session's id. */
  @PrimaryColumn('text')
  marker!: string;

  @Column('bigint')
  doc!: number;
}

@Entity({ schema: 'memory', name: 'unanswered_prompts' })
export class UnansweredPrompt {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' })
  key!: number;

  @Column('integer', { name: 'project_id' })
  projectId!: number;

  @Column('text')
  owner!: string;

  @Column('text', { name: 'agent_session_id' })
  agentSessionId!: string;

  @Column('text')
  text!: string;

  @Column('timestamptz')
  at!: Date;
}

export const usageEntities = [HelpfulMark, StoredTelling, StoredToldMemory, ToldTotal, UnansweredPrompt];
