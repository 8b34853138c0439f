import { Equal, IsNull, Or, type FindOperator } from 'typeorm';
import { Pair, ProblemError, type Caller, type Proposal, type ProposalStatus } from '#contracts';
import { onlyRow, opaque, type Repositories, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import type { Unparsed } from '../unparsed.ts';
import { StoredProposal, type Effects } from './proposal.entity.ts';

/** The fingerprint of each proposal that `verify` files starts with this. */
export const ANCHOR_PROPOSAL = 'anchor:';
/** The fingerprint of an agent's "wrong" or "outdated" mark starts with this. */
export const MARK_PROPOSAL = 'mark:';

/** This condition holds if a memory has a later version than the one that the proposal is bound to. */
const BOUND_TO_OLD_VERSION = `EXISTS (SELECT FROM memory.versions v WHERE v.project_id = proposals.project_id AND v.id = ANY (memory_ids)
  AND v.version > (bound_versions->>v.id)::integer)`;

/** Returns the person whose private proposals a caller may see. The empty name matches nobody. */
export const viewerOf = ({ person, userModel }: Caller): string => (userModel ? person : '');

/** As the condition on `privateTo`, it finds the team's proposals and the viewer's own. */
export const visibleTo = (viewer: string): FindOperator<string> => Or(IsNull() as FindOperator<string>, Equal(viewer));

export function toProposal(row: StoredProposal): Proposal {
  const { id, status, action, memoryIds, boundVersions, reason, evidence, author } = row;
  const { reviewer, note, edits, privateTo, createdAt, decidedAt } = row;
  return {
    id,
    type: action.type,
    status,
    action,
    memoryIds,
    boundVersions,
    finding: row.pair?.kind ?? null,
    reason,
    evidence,
    author,
    reviewer,
    note,
    version: edits.length + 1,
    edits,
    privateTo,
    createdAt,
    decidedAt,
  };
}

/** With `viewer`, another person's private proposal is not found. */
export async function proposalById(
  sql: Repositories,
  project: { id: number; slug: string },
  id: string,
  viewer?: string,
): Promise<{ proposal: Proposal; effects: Effects | null }> {
  const row = await sql
    .repository(StoredProposal)
    .findOneBy({ projectId: project.id, id, ...(viewer !== undefined && { privateTo: visibleTo(viewer) }) });
  if (!row)
    throw new ProblemError(
      'not_found',
      `There is no proposal ${id} in project ${project.slug}. List the proposals to see their ids.`,
    );
  return { proposal: toProposal(row), effects: row.effects };
}

/**
 * Counts the team's pending proposals and the viewer's own. Every briefing calls this, so it is SQL that can be
 * prepared.
 */
export async function countPending(sql: Sql, projectId: number, viewer = ''): Promise<number> {
  const rows = await sql.query<{ count: number }>(
    `SELECT count(*) FROM memory.proposals WHERE project_id = $1 AND status = 'pending' AND coalesce(private_to = $2, true)`,
    [projectId, viewer],
  );
  return onlyRow(rows).count;
}

/** Returns the owner and the externalId of each memory that a private proposal would add. */
export function privateAdditions(sql: Sql, projectId: number): Promise<{ privateTo: string; externalId: string }[]> {
  return sql.query(
    `SELECT private_to AS "privateTo", action#>>'{memory,externalId}' AS "externalId" FROM memory.proposals
     WHERE project_id = $1 AND private_to IS NOT NULL AND action->'memory' ? 'externalId'`,
    [projectId],
  );
}

export interface Finding {
  projectId: number;
  status: ProposalStatus;
  pair: Pair;
}

/**
 * Returns what the pair finder filed about these memories, oldest first. Findings about texts that have changed since
 * are left out.
 */
export async function findingsAbout(sql: Sql, projectIds: number[], memoryIds: string[]): Promise<Finding[]> {
  const rows = await sql.query<Unparsed<Finding, 'pair'>>(
    `SELECT project_id AS "projectId", status, pair FROM memory.proposals
     WHERE project_id = ANY (${opaque('$1::integer[]')}) AND status IN ('pending', 'rejected', 'undone') AND pair IS NOT NULL
       AND memory_ids && ${opaque('$2::text[]')}
       AND NOT EXISTS (SELECT FROM memory.versions seen JOIN memory.versions latest USING (project_id, id)
         WHERE seen.project_id = proposals.project_id AND seen.id = ANY (memory_ids)
           AND seen.version = (bound_versions->>seen.id)::integer AND latest.replaced_at IS NULL AND latest.text <> seen.text)
     ORDER BY key`,
    [projectIds, memoryIds],
  );
  return rows.map((row) => ({ ...row, pair: parseStored(Pair, row.pair, 'StoredProposal.pair') }));
}

/** Marks the findings about changed memories as outdated, since each new version gets a check of its own. */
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
       AND ${BOUND_TO_OLD_VERSION}`,
    [projectId, changedIds, [ANCHOR_PROPOSAL, MARK_PROPOSAL]],
  );
}

/** Such a proposal could not be approved, and would keep `verify` from filing one about the current code. */
export async function isOutdatedAnchorProposal(sql: Sql, id: string): Promise<boolean> {
  const rows = await sql.query(
    `SELECT 1 FROM memory.proposals WHERE id = $1 AND starts_with(fingerprint, $2) AND ${BOUND_TO_OLD_VERSION}`,
    [id, ANCHOR_PROPOSAL],
  );
  return rows.length > 0;
}

/**
 * Rebinds pending proposals to the version that `verify` made. Its text is unchanged, so they can still be approved.
 */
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
