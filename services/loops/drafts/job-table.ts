import type { RunnerResult } from '#contracts';
import type { Sql } from '#platform/database/database';
import type { Draft } from './draft.ts';

export interface JobRow {
  approvalId: string;
  /** How often it has been handed to the runner. */
  orders: number;
  result: RunnerResult | null;
  /** Set once the result has been checked. */
  draft: Draft | null;
}

export async function jobOf(sql: Sql, runId: string): Promise<JobRow | undefined> {
  const query = 'SELECT approval_id AS "approvalId", orders, result, draft FROM loops.jobs WHERE run_id = $1';
  return (await sql.query<JobRow>(query, [runId]))[0];
}

/** Those whose job waits for the runner, or is being done. */
export async function runsWithOpenJobs(sql: Sql): Promise<string[]> {
  const jobs = await sql.query<{ runId: string }>('SELECT run_id AS "runId" FROM loops.jobs WHERE result IS NULL');
  return jobs.map(({ runId }) => runId);
}

/** With its ticket, its files and its patch. */
export async function dropJob(sql: Sql, runId: string): Promise<void> {
  await sql.query('DELETE FROM loops.jobs WHERE run_id = $1', [runId]);
}
