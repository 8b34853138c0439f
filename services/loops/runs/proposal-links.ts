import type { Sql } from '#platform/database/database';

export interface ProposalLink {
  id: string;
  projectId: number;
  loopId: string;
  runId: string | null;
}

/** The first run that filed it keeps it. */
export async function linkProposal(sql: Sql, { id, projectId, loopId, runId }: ProposalLink): Promise<void> {
  await sql.query(
    'INSERT INTO loops.proposals (id, project_id, loop_id, run_id) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING',
    [id, projectId, loopId, runId],
  );
}

/** `clauses` is what follows WHERE. */
export function selectLinks(sql: Sql, clauses: string, values: unknown[]): Promise<(ProposalLink & { key: number })[]> {
  return sql.query(
    `SELECT key, id, project_id AS "projectId", loop_id AS "loopId", run_id AS "runId" FROM loops.proposals WHERE ${clauses}`,
    values,
  );
}
