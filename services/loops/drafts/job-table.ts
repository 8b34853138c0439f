import { IsNull, Not } from 'typeorm';
import type { RunnerResult } from '#contracts';
import type { Repositories, Sql } from '#platform/database/database';
import { StoredJob } from './entities.ts';

export function hasJobResult(sql: Repositories, runId: string): Promise<boolean> {
  return sql.repository(StoredJob).existsBy({ runId, result: Not(IsNull()) });
}

/** Returns the ids of the runs whose job waits for the runner, or is being done. */
export async function runsWithOpenJobs(sql: Repositories): Promise<string[]> {
  const jobs = await sql.repository(StoredJob).find({ select: { runId: true }, where: { result: IsNull() } });
  return jobs.map(({ runId }) => runId);
}

export async function findJobPart(sql: Sql, ticketHash: string, part: number): Promise<{ bytes: string } | undefined> {
  const [found] = await sql.query<{ bytes: string }>(
    'SELECT bytes FROM loops.job_parts JOIN loops.jobs USING (run_id) WHERE ticket_hash = $1 AND part = $2',
    [ticketHash, part],
  );
  return found;
}

/** Stores the result, voids the ticket and drops the job's files, all at once. It returns false if the ticket opens no job. */
export async function finishJob(sql: Sql, ticketHash: string, result: RunnerResult): Promise<boolean> {
  const finished = await sql.query(
    `WITH finished AS (UPDATE loops.jobs SET result = $2, ticket_hash = NULL WHERE ticket_hash = $1 RETURNING run_id),
       dropped AS (DELETE FROM loops.job_parts WHERE run_id IN (SELECT run_id FROM finished))
     SELECT run_id FROM finished`,
    [ticketHash, JSON.stringify(result)],
  );
  return finished.length > 0;
}
