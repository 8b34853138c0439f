import { LoopPack, UNFINISHED_STATUSES, type Fields, type RunStatus, type RunSummary } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { onlyRow, type Repositories, type Sql, type Transaction } from '#platform/database/database';
import { insertIfNew } from '#platform/database/inserts';
import { parseStored } from '#platform/database/stored-json';
import { redacted, redactedJson } from '../redaction.ts';
import { StoredRun, StoredTrace, type RunRecord } from './entities.ts';

/** This names one loop in one of a project's repositories, or in the project as a whole. */
interface LoopScope {
  projectId: number;
  loopId: string;
  repository: string | null;
}

export const isUnfinished = (status: RunStatus): boolean =>
  UNFINISHED_STATUSES.some((unfinished) => unfinished === status);

export function toSummary({ status, record }: StoredRun): RunSummary {
  const summary: Partial<RunRecord> = { ...record };
  for (const field of ['settings', 'trust', 'subject', 'stepsDone'] as const) delete summary[field];
  return { ...(summary as Omit<RunSummary, 'status'>), status };
}

/** A transaction locks a run before any of its approvals, so that two cannot deadlock. */
export function lockRun(sql: Transaction, id: string): Promise<StoredRun | null> {
  return sql.repository(StoredRun).findOne({ where: { id }, lock: { mode: 'pessimistic_write' } });
}

export async function amendRun(sql: Sql, id: string, changes: Partial<RunRecord>): Promise<void> {
  await sql.query('UPDATE loops.runs SET record = record || $2 WHERE id = $1', [id, redactedJson(changes)]);
}

/** Adds a step's fields to the run's output, and stores the pack that the step was given. */
export async function addOutput(sql: Sql, id: string, output: Fields, pack: LoopPack): Promise<void> {
  await sql.query('UPDATE loops.runs SET output = output || $2, context_pack = $3 WHERE id = $1', [
    id,
    redactedJson(output),
    JSON.stringify(pack),
  ]);
}

export async function addCost(sql: Sql, id: string, tokens: number): Promise<void> {
  await sql.query(
    `UPDATE loops.runs SET record = jsonb_set(record, '{cost,tokens}', to_jsonb((record->'cost'->>'tokens')::integer + $2::integer)) WHERE id = $1`,
    [id, tokens],
  );
}

export async function addTrace(
  sql: Repositories,
  runId: string,
  type: string,
  title: string,
  payload: Fields | null = null,
): Promise<void> {
  await insertIfNew(sql.repository(StoredTrace), {
    runId,
    digest: sha256(JSON.stringify([type, title, payload])),
    trace: redacted({ at: new Date().toISOString(), type, title, payload }),
  });
}

/**
 * Finds the pack of the loop's last run in this scope. A run that names no repository is about `onlyRemote`, if there
 * is one.
 */
export async function latestPack(
  sql: Sql,
  { projectId, loopId, repository }: LoopScope,
  onlyRemote: string | undefined,
): Promise<{ runId: string; pack: LoopPack } | undefined> {
  const [run] = await sql.query<{ id: string; pack: unknown }>(
    `SELECT id, context_pack AS pack FROM loops.runs WHERE project_id = $1 AND loop_id = $2 AND context_pack IS NOT NULL
     AND coalesce(record->>'repository', $4) IS NOT DISTINCT FROM coalesce($3, $4) ORDER BY key DESC LIMIT 1`,
    [projectId, loopId, repository, onlyRemote],
  );
  return run && { runId: run.id, pack: parseStored(LoopPack, run.pack, 'RunWithContent.contextPack') };
}

const ROUTED_ABOUT_SUBJECT = `project_id = $1 AND loop_id = $2 AND record->>'repository' IS NOT DISTINCT FROM $3
  AND record->>'subject' = $4 AND record->>'triggerType' <> 'manual'`;

/** Locks a routed run of the last day about this subject that has not begun, and returns its id. */
export async function lockQueuedRun(
  sql: Transaction,
  { projectId, loopId, repository }: LoopScope,
  subject: string,
): Promise<string | undefined> {
  const [run] = await sql.query<{ id: string }>(
    `SELECT id FROM loops.runs WHERE ${ROUTED_ABOUT_SUBJECT} AND created_at > now() - interval '1 day' AND status = 'queued'
     LIMIT 1 FOR UPDATE`,
    [projectId, loopId, repository, subject],
  );
  return run?.id;
}

export async function countRoutedInLastHour(
  sql: Sql,
  { projectId, loopId, repository }: LoopScope,
  subject: string,
): Promise<number> {
  const rows = await sql.query<{ count: number }>(
    `SELECT count(*) FROM loops.runs WHERE ${ROUTED_ABOUT_SUBJECT} AND created_at > now() - interval '1 hour'`,
    [projectId, loopId, repository, subject],
  );
  return onlyRow(rows).count;
}

/**
 * Returns the ids of the unfinished runs that have no pending call to Temporal. A parked task does not count as
 * pending.
 */
export async function unfinishedWithoutTask(sql: Sql): Promise<string[]> {
  const runs = await sql.query<{ id: string }>(
    'SELECT id FROM loops.runs WHERE status = ANY ($1) AND id NOT IN (SELECT subject FROM loops.errands WHERE due_at IS NOT NULL)',
    [UNFINISHED_STATUSES],
  );
  return runs.map(({ id }) => id);
}

export function countRuns(sql: Sql): Promise<{ loop: string; status: RunStatus; value: number }[]> {
  return sql.query('SELECT loop_id AS loop, status, count(*) AS value FROM loops.runs GROUP BY 1, 2');
}
