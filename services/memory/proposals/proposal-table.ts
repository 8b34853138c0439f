import { ProblemError, type Caller, type Pair, type Proposal, type ProposalStatus } from '#contracts';
import { isoTime, opaque, onlyRow, type Sql } from '#platform/database/database';
import type { Effects } from '../memories/project-writer.ts';

/** What the fingerprint of each proposal that `verify` files starts with. */
export const ANCHOR_PROPOSAL = 'anchor:';
/** The same for an agent's "wrong" or "outdated". */
export const MARK_PROPOSAL = 'mark:';

/** A memory has a later version than the proposal is bound to. */
const OVERTAKEN = `EXISTS (SELECT FROM memory.versions v WHERE v.project_id = proposals.project_id AND v.id = ANY (memory_ids)
  AND v.version > (bound_versions->>v.id)::integer)`;

export interface ProposalRow {
  key: number;
  proposal: Proposal;
  /** What its approval changed. */
  effects: Effects | null;
}

/** The person whose private proposals a caller may see. Nobody has the empty name. */
export const viewerOf = ({ person, userModel }: Caller): string => (userModel ? person : '');

/** `clauses` is what follows WHERE. */
export function selectProposals(sql: Sql, clauses: string, values: unknown[]): Promise<ProposalRow[]> {
  return sql.query<ProposalRow>(
    `SELECT key, effects, json_build_object(
       'id', id, 'type', action->'type', 'status', status, 'action', action, 'memoryIds', memory_ids, 'boundVersions', bound_versions,
       'finding', pair->'kind', 'reason', reason, 'evidence', evidence, 'author', author, 'reviewer', reviewer, 'note', note,
       'version', jsonb_array_length(edits) + 1, 'edits', edits, 'privateTo', private_to,
       'createdAt', ${isoTime('created_at')}, 'decidedAt', ${isoTime('decided_at')}) AS proposal
     FROM memory.proposals WHERE ${clauses}`,
    values,
  );
}

/** With `viewer`, another person's private proposal is not found. */
export async function proposalById(
  sql: Sql,
  project: { id: number; slug: string },
  id: string,
  viewer?: string,
): Promise<ProposalRow> {
  const [row] = await selectProposals(sql, 'project_id = $1 AND id = $2 AND coalesce(private_to = $3, true)', [
    project.id,
    id,
    viewer,
  ]);
  if (!row)
    throw new ProblemError(
      'not_found',
      `There is no proposal ${id} in project ${project.slug}. List the proposals to see their ids.`,
    );
  return row;
}

/** The team's, and the viewer's own. */
export async function countPending(sql: Sql, projectId: number, viewer = ''): Promise<number> {
  const rows = await sql.query<{ count: number }>(
    `SELECT count(*) FROM memory.proposals WHERE project_id = $1 AND status = 'pending' AND coalesce(private_to = $2, true)`,
    [projectId, viewer],
  );
  return onlyRow(rows).count;
}

export interface Finding {
  projectId: number;
  status: ProposalStatus;
  pair: Pair;
}

/** What the pair finder filed about these memories, oldest first, as far as their texts are those that it saw. */
export function findingsAbout(sql: Sql, projectIds: number[], memoryIds: string[]): Promise<Finding[]> {
  return sql.query(
    `SELECT project_id AS "projectId", status, pair FROM memory.proposals
     WHERE project_id = ANY (${opaque('$1::integer[]')}) AND status IN ('pending', 'rejected', 'undone') AND pair IS NOT NULL
       AND memory_ids && ${opaque('$2::text[]')}
       AND NOT EXISTS (SELECT FROM memory.versions seen JOIN memory.versions latest USING (project_id, id)
         WHERE seen.project_id = proposals.project_id AND seen.id = ANY (memory_ids)
           AND seen.version = (bound_versions->>seen.id)::integer AND latest.replaced_at IS NULL AND latest.text <> seen.text)
     ORDER BY key`,
    [projectIds, memoryIds],
  );
}

/** A finding about a memory that has changed leaves the queue; the new version gets a check of its own. */
export async function outdateFindings(sql: Sql, projectId: number, changedIds: string[]): Promise<void> {
  if (changedIds.length === 0) return;
  // A stale memory that was only reworded is as stale as before, so the proposal to anchor it anew still stands.
  await sql.query(
    `UPDATE memory.proposals p SET bound_versions = jsonb_build_object(now.id, now.version)
     FROM memory.versions now JOIN memory.versions bound USING (project_id, id, sources, stale_reason, status)
     WHERE p.project_id = $1 AND p.status = 'pending' AND starts_with(p.fingerprint, $3) AND p.memory_ids && $2 AND p.action#>'{changes,text}' IS NULL
       AND now.project_id = $1 AND now.id = p.memory_ids[1] AND now.replaced_at IS NULL AND bound.version = (p.bound_versions->>now.id)::integer`,
    [projectId, changedIds, ANCHOR_PROPOSAL],
  );
  await sql.query(
    `UPDATE memory.proposals SET status = 'outdated', decided_at = now()
     WHERE project_id = $1 AND status = 'pending' AND (pair IS NOT NULL OR fingerprint ^@ ANY ($3)) AND memory_ids && $2
       AND ${OVERTAKEN}`,
    [projectId, changedIds, [ANCHOR_PROPOSAL, MARK_PROPOSAL]],
  );
}

/** Such a one could not be approved, and would keep `verify` from filing one about the code as it is now. */
export async function isOvertakenAnchorProposal(sql: Sql, id: string): Promise<boolean> {
  const rows = await sql.query(
    `SELECT 1 FROM memory.proposals WHERE id = $1 AND starts_with(fingerprint, $2) AND ${OVERTAKEN}`,
    [id, ANCHOR_PROPOSAL],
  );
  return rows.length > 0;
}

/** A version that `verify` made says the same as the one before, so what waits for review can still be approved. */
export async function rebindProposals(
  sql: Sql,
  projectId: number,
  memoryId: string,
  fromVersion: number,
): Promise<void> {
  await sql.query(
    `UPDATE memory.proposals SET bound_versions = jsonb_set(bound_versions, ARRAY[$2], to_jsonb($3::integer + 1))
     WHERE project_id = $1 AND status = 'pending' AND (bound_versions->>$2::text)::integer = $3`,
    [projectId, memoryId, fromVersion],
  );
}
