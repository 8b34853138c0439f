import {
  UNFINISHED_STATUSES,
  type EffectiveSettings,
  type Fields,
  type RunStatus,
  type RunSummary,
  type Trace,
  type Trust,
} from '#contracts';
import { sha256 } from '#contracts/sha256';
import type { Sql } from '#platform/database/database';
import { redactedJson } from '../rows.ts';

export interface RunRecord extends Omit<RunSummary, 'status'> {
  settings: EffectiveSettings;
  trust: Trust;
  subject: string;
  stepsDone: string[];
}

export interface RunRow {
  key: number;
  projectId: number;
  status: RunStatus;
  triggerId: string;
  record: RunRecord;
}

export const UNFINISHED = `status IN (${UNFINISHED_STATUSES.map((status) => `'${status}'`).join(', ')})`;
export const isUnfinished = (status: RunStatus): boolean =>
  UNFINISHED_STATUSES.some((unfinished) => unfinished === status);

/** `clauses` is what follows WHERE. */
export function selectRuns(sql: Sql, clauses: string, values: unknown[]): Promise<RunRow[]> {
  return sql.query(
    `SELECT key, project_id AS "projectId", status, trigger_id AS "triggerId", record FROM loops.runs WHERE ${clauses}`,
    values,
  );
}

export async function amendRun(sql: Sql, id: string, changes: Partial<RunRecord>): Promise<void> {
  await sql.query('UPDATE loops.runs SET record = record || $2 WHERE id = $1', [id, redactedJson(changes)]);
}

export async function addCost(sql: Sql, id: string, tokens: number): Promise<void> {
  await sql.query(
    `UPDATE loops.runs SET record = jsonb_set(record, '{cost,tokens}', to_jsonb((record->'cost'->>'tokens')::integer + $2::integer)) WHERE id = $1`,
    [id, tokens],
  );
}

export async function addTrace(
  sql: Sql,
  runId: string,
  type: string,
  title: string,
  payload: Fields | null = null,
): Promise<void> {
  const trace: Trace = { at: new Date().toISOString(), type, title, payload };
  await sql.query('INSERT INTO loops.traces (run_id, digest, trace) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING', [
    runId,
    sha256(JSON.stringify([type, title, payload])),
    redactedJson(trace),
  ]);
}

export function toSummary({ status, record }: RunRow): RunSummary {
  const summary: Partial<RunRecord> = { ...record };
  for (const field of ['settings', 'trust', 'subject', 'stepsDone'] as const) delete summary[field];
  return { ...(summary as Omit<RunSummary, 'status'>), status };
}
