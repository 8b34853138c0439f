import { z } from 'zod';
import type { ResultExplanation } from '#contracts';
import { ProblemError } from '#contracts/errors';
import type { Session } from './benchmark.ts';

const Id = z.union([z.string(), z.number().transform(String)]);
const fact = {
  fact_id: Id,
  content: z.string(),
  source_turn_id: Id.nullish(),
  metadata: z.object({ session_id: Id.nullish() }).nullish(),
};

export const RetrievedFact = z.object(fact);
export type RetrievedFact = z.infer<typeof RetrievedFact>;

export const StoredFact = z.object({
  ...fact,
  status: z.enum(['active', 'deprecated', 'invalidated']).default('active'),
  supersedes: Id.nullish(),
  created_at_turn: Id.nullish(),
});
export type StoredFact = z.infer<typeof StoredFact>;

export const QueryResult = z.object({
  retrieved_facts: z.array(RetrievedFact),
  raw_answer: z.string().nullish(),
  /** These say what limited the search, such as a missing model. */
  warnings: z.array(z.string()).optional(),
});
export type QueryResult = z.infer<typeof QueryResult>;

export const EntityState = z.object({ facts: z.array(StoredFact) });
export type EntityState = z.infer<typeof EntityState>;

export interface QueryContext {
  /** The time at which the question is asked. */
  now?: string;
}

export interface SearchTrace {
  terms: string[];
  /** The number of results that were read. */
  depth: number;
  stagesByTurn: Map<string, ResultExplanation>;
}

/** A memory system under test. One instance serves all the cases that run at once. */
export interface Adapter {
  adapter_name?: string;
  ingest_session(session: Session): Promise<void>;
  wait_until_ready?(entityId: string, timeoutSeconds: number, onStatus: (text: string) => void): Promise<void>;
  query(text: string, entityId: string, topK: number, context: QueryContext): Promise<QueryResult>;
  export_state(entityId: string): Promise<EntityState>;
  /** Returns each turn's rank at each stage of the search. */
  trace?(text: string, entityId: string, context: QueryContext): Promise<SearchTrace>;
}

/** Validates another system's reply against the shape that memx relies on. */
export function checkedReply<Shape extends z.ZodType>(shape: Shape, reply: unknown, source: string): z.infer<Shape> {
  const checked = shape.safeParse(reply);
  if (checked.success) return checked.data;
  throw new ProblemError('internal', `${source} gave a reply that memx cannot read (${firstIssue(checked.error)}).`);
}

export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
}

export function notReady(seconds: number, status?: string): ProblemError {
  return new ProblemError(
    'unavailable',
    `The store was not ready after ${seconds} s${status ? ` (${status})` : ''}. Raise --ready-timeout.`,
  );
}
