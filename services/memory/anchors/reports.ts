import { ArrayOverlap, In, Like } from 'typeorm';
import { ProblemError, unless, type AnchorChanges, type Input } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { canonicalJson } from '#platform/canonical-json';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions, type VersionRow } from '../memories/version-table.ts';
import { fileProposal } from '../proposals/filing.ts';
import { ANCHOR_PROPOSAL, rebindProposals } from '../proposals/proposal-table.ts';
import { StoredProposal } from '../proposals/proposal.entity.ts';
import {
  checkedCommit,
  ownCheckKey,
  saveCheckedCommit,
  saveAnchorStates,
  anchorStatesOf,
  type StoredAnchorState,
} from './anchor-tables.ts';
import { digestsOf } from './marks.ts';
import { planFor, type Plan } from './plan.ts';

const NO_CHANGES: AnchorChanges = { stale: 0, cleared: 0, moved: 0, fingerprinted: 0, proposed: 0, withdrawn: 0 };

export async function applyReport(writer: ProjectWriter, report: Input<'reportAnchors'>): Promise<AnchorChanges> {
  const { sql, project } = writer;
  const { repository, commit } = report;
  // The server cannot order two commits. It refuses the report if another commit was verified after the checkout made
  // its comparison.
  const checked = await checkedCommit(sql, project.id, repository);
  if (checked && checked.commit !== commit && checked.commit !== report.follows) {
    throw new ProblemError(
      'version_conflict',
      `${repository} has meanwhile been verified at ${checked.commit.slice(0, 8)}. Fetch, then verify again.`,
    );
  }
  const ids = report.memories.map(({ id }) => id);
  const memories = new Map((await currentVersions(sql, project.id, ids)).map((memory) => [memory.id, memory]));
  const states = await anchorStatesOf(sql, project.id, ids);
  const changes = { ...NO_CHANGES };
  const changedStates: StoredAnchorState[] = [];

  for (const { id, version, anchors } of report.memories) {
    const memory = memories.get(id);
    // A memory that was edited meanwhile is skipped, since its new version will be listed for checking.
    if (memory?.version !== version || memory.status !== 'active') continue;
    memories.delete(id);
    const { earlier, otherReason } = stateIn(states, id, repository);
    const plan = planFor(memory, anchors, { repository, commit, earlier, otherReason });

    const revised = await revise(writer, memory, plan, changes);
    const isNewFinding = plan.standing.finding !== (earlier?.finding ?? null);
    if (isNewFinding) changes.withdrawn += await withdraw(writer, id, repository);
    if (isNewFinding && !plan.standing.finding) await expireRejections(writer, id, repository);
    if (plan.proposal) changes.proposed += await propose(writer, revised, repository, plan.proposal);
    if (
      isNewFinding ||
      plan.standing.reason !== earlier?.reason ||
      plan.standing.landed.join() !== earlier.landed.join()
    )
      changedStates.push({ ...plan.standing, memoryId: id, repository, doc: revised.doc });
  }
  await saveAnchorStates(sql, project.id, changedStates);
  await saveCheckedCommit(sql, project.id, report);
  return changes;
}

/**
 * Files a report as proposals. The server cannot check an agent's report, so under review it changes no memory and does
 * not count as the team's check.
 */
export async function proposeReport(writer: ProjectWriter, report: Input<'reportAnchors'>): Promise<AnchorChanges> {
  const { sql, project, actor } = writer;
  const { repository, commit } = report;
  const ids = report.memories.map(({ id }) => id);
  const [memories, states] = [await currentVersions(sql, project.id, ids), await anchorStatesOf(sql, project.id, ids)];
  let proposed = 0;
  for (const { id, version, anchors } of report.memories) {
    const memory = memories.find((row) => row.id === id);
    if (memory?.version !== version || memory.status !== 'active') continue;
    const plan = planFor(memory, anchors, { repository, commit, ...stateIn(states, id, repository) });
    const proposal = plan.proposal ?? maintenanceProposalFor(memory, plan, commit);
    if (proposal) proposed += await propose(writer, memory, repository, proposal);
  }
  await saveCheckedCommit(sql, project.id, { ...report, repository: ownCheckKey(repository, actor.name) });
  return { ...NO_CHANGES, proposed };
}

/** Proposes a renamed file or a cleared mark. Lines that only moved within their file are not worth a review. */
function maintenanceProposalFor(memory: VersionRow, { sources, staleReason }: Plan, commit: string): Plan['proposal'] {
  const isRenamed = sources.map(({ path }) => path).join() !== memory.sources.map(({ path }) => path).join();
  if (!isRenamed && staleReason === memory.staleReason) return undefined;
  const changes = { ...(isRenamed && { sources }), ...(staleReason !== memory.staleReason && { staleReason }) };
  return {
    action: { type: 'update', memoryId: memory.id, changes },
    reason: `An agent reports that at ${commit.slice(0, 8)} its code ${isRenamed ? 'is in another file' : 'is as it describes again'}.`,
    evidence: [{ memoryId: memory.id, quote: memory.summary }],
    key: [sources.map(({ path }) => path), staleReason],
  };
}

function stateIn(states: StoredAnchorState[], memoryId: string, repository: string) {
  const own = states.filter((standing) => standing.memoryId === memoryId);
  const earlier = own.find((standing) => standing.repository === repository);
  return { earlier, otherReason: own.find((standing) => standing !== earlier && standing.reason)?.reason ?? undefined };
}

async function revise(
  writer: ProjectWriter,
  memory: VersionRow,
  { sources, staleReason }: Plan,
  changes: AnchorChanges,
): Promise<VersionRow> {
  const hasNewSources = canonicalJson(sources) !== canonicalJson(memory.sources);
  if (!hasNewSources && staleReason === memory.staleReason) return memory;
  const revised = await writer.revise(memory, { sources, staleReason }, 'verified');
  await rebindProposals(writer.sql, writer.project.id, memory.id, memory.version);
  const bareCount = (version: VersionRow): number => version.sources.filter(({ fingerprint }) => !fingerprint).length;
  if (hasNewSources) changes[bareCount(revised) < bareCount(memory) ? 'fingerprinted' : 'moved']++;
  if (staleReason !== memory.staleReason) changes[staleReason ? 'stale' : 'cleared']++;
  return revised;
}

const proposalPrefix = (memoryId: string, repository: string): string =>
  `${ANCHOR_PROPOSAL}${sha256(JSON.stringify([memoryId, repository])).slice(0, 24)}:`;

async function withdraw(writer: ProjectWriter, memoryId: string, repository: string): Promise<number> {
  const proposals = writer.sql.repository(StoredProposal);
  const withdrawn = await proposals.find({
    select: { key: true, id: true },
    where: {
      projectId: writer.project.id,
      status: 'pending',
      memoryIds: ArrayOverlap([memoryId]),
      fingerprint: Like(`${proposalPrefix(memoryId, repository)}%`),
    },
  });
  if (withdrawn.length === 0) return 0;
  await proposals.update({ key: In(withdrawn.map(({ key }) => key)) }, { status: 'outdated', decidedAt: writer.at });
  for (const { id } of withdrawn) writer.announce('proposal.withdrawn', [memoryId], id);
  return withdrawn.length;
}

/** Expires earlier rejections once the code matches again, so that its next change is proposed anew. */
async function expireRejections({ sql, project }: ProjectWriter, memoryId: string, repository: string): Promise<void> {
  await sql.query(
    `UPDATE memory.proposals SET fingerprint = $3 || id
     WHERE project_id = $1 AND status IN ('rejected', 'undone') AND memory_ids && $2 AND starts_with(fingerprint, $3)`,
    [project.id, [memoryId], proposalPrefix(memoryId, repository)],
  );
}

/**
 * Returns how many proposals it filed. A rejection holds while the memory stays stale with the same text and anchors.
 */
async function propose(
  writer: ProjectWriter,
  { id, text, sources }: VersionRow,
  repository: string,
  proposal: NonNullable<Plan['proposal']>,
): Promise<number> {
  const fingerprint =
    proposalPrefix(id, repository) +
    sha256(JSON.stringify([proposal.action.type, text, digestsOf(sources), ...(proposal.key ?? [])]));
  const announced = writer.pendingEvents.length;
  // If the review queue is full, the memory is still marked, and a later report files the proposal.
  await fileProposal(writer, { ...proposal, fingerprint }).catch(unless('conflict'));
  return writer.pendingEvents.length - announced;
}
