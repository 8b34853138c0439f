import { In, JsonContains, Not } from 'typeorm';
import type { Fields, GatedAction, RunSummary } from '#contracts';
import type { Repositories } from '#platform/database/database';
import { approvalsOfOtherRuns } from '../approvals/approval-table.ts';
import { ProposalLink, RunWithContent, StoredRun, type RunRecord } from './entities.ts';
import { toSummary } from './run-table.ts';

// These functions let a run read its project's other runs. Loops reach them through their capabilities.

const MAX_RUNS = 1000;

export async function earlierRuns(
  sql: Repositories,
  projectId: number,
  run: RunRecord,
): Promise<(RunSummary & { proposalIds: string[] })[]> {
  const runs = await sql
    .repository(StoredRun)
    .find({ where: { projectId, id: Not(run.id) }, order: { key: 'DESC' }, take: MAX_RUNS });
  const links = await sql.repository(ProposalLink).findBy({ projectId, runId: In(runs.map(({ id }) => id)) });
  return runs.map((earlier) => ({
    ...toSummary(earlier),
    proposalIds: links.flatMap(({ id, runId }) => (runId === earlier.id ? id : [])),
  }));
}

export async function runsWithOutput(
  sql: Repositories,
  projectId: number,
  run: RunRecord,
  fields: Fields,
  limit: number,
): Promise<{ id: string; createdAt: string; output: Fields }[]> {
  const runs = await sql.repository(RunWithContent).find({
    select: { key: true, id: true, createdAt: true, output: true },
    where: {
      projectId,
      loopId: run.loopId,
      id: Not(run.id),
      output: JsonContains(fields),
      record: JsonContains({ dryRun: false }),
    },
    order: { key: 'DESC' },
    take: limit,
  });
  return runs.map(({ id, createdAt, output }) => ({ id, createdAt: createdAt.toISOString(), output }));
}

/** An approval that expired, was cancelled or was not carried out has settled nothing, and does not count. */
export async function wasAskedBefore(
  sql: Repositories,
  projectId: number,
  run: RunRecord,
  { type, repository, number }: Extract<GatedAction, { number: number }>,
  riskReason: string,
): Promise<boolean> {
  const alike = { loopId: run.loopId, riskReason, proposedAction: { type, repository, number } };
  const earlier = await approvalsOfOtherRuns(sql, projectId, run.id, alike);
  return earlier.some(({ status }) => ['pending', 'approved', 'rejected'].includes(status));
}
