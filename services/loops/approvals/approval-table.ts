import { JsonContains } from 'typeorm';
import type { Approval, Fields } from '#contracts';
import type { Repositories, Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { redactedJson } from '../redaction.ts';
import { ApprovalRecord, StoredApproval } from './approval.entity.ts';

// An approval expires by the database's clock without any write, so every read of its status computes it in SQL.

const STATUS = `CASE WHEN record->>'status' = 'pending' AND (record->>'expiresAt')::timestamptz <= now() THEN 'expired' ELSE record->>'status' END`;
const SELECT = `SELECT key, project_id AS "projectId", record || jsonb_build_object('status', ${STATUS}) AS record FROM loops.approvals`;

interface Selected {
  key: number;
  projectId: number;
  record: unknown;
}

export interface FoundApproval extends Omit<Selected, 'record'> {
  approval: Approval;
}

function parsed({ record, ...row }: Selected): FoundApproval {
  const approval: Approval & { askedFor?: string } = parseStored(ApprovalRecord, record, 'StoredApproval.record');
  delete approval.askedFor;
  return { ...row, approval };
}

const approvalsIn = (rows: Selected[]): Approval[] => rows.map((row) => parsed(row).approval);

export async function findApproval(sql: Sql, id: string, { lock = false } = {}): Promise<FoundApproval | undefined> {
  const [row] = await sql.query<Selected>(`${SELECT} WHERE id = $1 ${lock ? 'FOR UPDATE' : ''}`, [id]);
  return row && parsed(row);
}

/** Returns a run's approvals, oldest first. */
export async function approvalsOfRun(sql: Sql, runId: string): Promise<Approval[]> {
  return approvalsIn(await sql.query<Selected>(`${SELECT} WHERE run_id = $1 ORDER BY key`, [runId]));
}

/** Returns a project's approvals from before the cursor, newest first. */
export async function newestApprovals(
  sql: Sql,
  projectId: number,
  {
    loopId,
    runId,
    status,
    cursor,
  }: Partial<Pick<Approval, 'loopId' | 'runId' | 'status'>> & { cursor?: string | null },
  limit: number,
): Promise<FoundApproval[]> {
  const rows = await sql.query<Selected>(
    `${SELECT} WHERE project_id = $1 AND ($2::text IS NULL OR record->>'loopId' = $2) AND ($3::text IS NULL OR run_id = $3)
       AND ($4::text IS NULL OR ${STATUS} = $4) AND ($5::bigint IS NULL OR key < $5)
     ORDER BY key DESC LIMIT $6`,
    [projectId, loopId, runId, status, cursor, limit],
  );
  return rows.map(parsed);
}

/** Finds the run's earlier request for the same action. For a request outside any run, only one that still waits counts. */
export async function findSameRequest(
  sql: Sql,
  projectId: number,
  { digest, runId }: Pick<Approval, 'digest' | 'runId'>,
): Promise<Approval | undefined> {
  const rows = await sql.query<Selected>(
    `${SELECT} WHERE project_id = $1 AND record->>'askedFor' = $2
       AND (run_id = $3 OR (run_id IS NULL AND $3::text IS NULL AND ${STATUS} = 'pending'))`,
    [projectId, digest, runId],
  );
  return approvalsIn(rows)[0];
}

/** Returns the approvals of the project's other runs that contain these fields. */
export async function approvalsOfOtherRuns(
  sql: Sql,
  projectId: number,
  runId: string,
  fields: Fields,
): Promise<Approval[]> {
  const rows = await sql.query<Selected>(`${SELECT} WHERE project_id = $1 AND run_id <> $2 AND record @> $3`, [
    projectId,
    runId,
    JSON.stringify(fields),
  ]);
  return approvalsIn(rows);
}

/** Returns the ids of the project's approvals for this action that were not carried out. */
export async function idsNotCarriedOut(sql: Repositories, projectId: number, digest: string): Promise<string[]> {
  const rows = await sql.repository(StoredApproval).find({
    select: { id: true },
    where: { projectId, record: JsonContains({ status: 'not_carried_out', digest }) },
  });
  return rows.map(({ id }) => id);
}

export async function amendApproval(sql: Sql, id: string, changes: Partial<Approval>): Promise<void> {
  await sql.query('UPDATE loops.approvals SET record = record || $2 WHERE id = $1', [id, redactedJson(changes)]);
}

/** When a run ends, none of its approvals may go on looking as if it will be carried out. */
export async function closeApprovalsOf(sql: Sql, runId: string, failure: string): Promise<void> {
  await sql.query(`UPDATE loops.approvals SET record = record || $2 WHERE run_id = $1 AND ${STATUS} = 'pending'`, [
    runId,
    redactedJson({ status: 'cancelled', resolvedAt: new Date().toISOString(), failure } satisfies Partial<Approval>),
  ]);
  await sql.query(
    `UPDATE loops.approvals SET record = record || $2
     WHERE run_id = $1 AND record->>'status' = 'approved' AND record->>'result' IS NULL`,
    [runId, redactedJson({ status: 'not_carried_out', failure } satisfies Partial<Approval>)],
  );
}

/** Erases a run's proposed actions for a purge. Their failures go too, since one may quote what the agent printed. */
export async function eraseActionsOf(sql: Sql, runId: string): Promise<void> {
  await sql.query(
    `UPDATE loops.approvals SET record = record || '{"proposedAction": null, "failure": null}' WHERE run_id = $1`,
    [runId],
  );
}
