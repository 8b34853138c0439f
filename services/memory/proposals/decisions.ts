import { ProblemError, type Proposal, type Input, type ProposalStatus } from '#contracts';
import { canonicalJson } from '#platform/canonical-json';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { applyAction, memoryIdsOf, revertEffects } from './actions.ts';
import { bind, fileProposal, type Filing } from './filing.ts';
import { isOutdatedAnchorProposal, proposalById } from './proposal-table.ts';
import { StoredProposal, type Effects } from './proposal.entity.ts';

export type Decision = keyof typeof DECISIONS;

export interface Verdict {
  note?: string;
  /** This is the version of the proposal that the reviewer read. */
  expectedVersion?: number;
}

export const DECISIONS = { approve, reject, undo };

async function approve(writer: ProjectWriter, id: string, { note, expectedVersion }: Verdict): Promise<Proposal> {
  const proposal = await inStatus(writer, id, ['pending']);
  requireSeen(writer, proposal, expectedVersion);
  const { boundVersions } = await bind(writer, proposal.action);
  const changed = Object.keys(boundVersions).find(
    (memoryId) => boundVersions[memoryId] !== proposal.boundVersions[memoryId],
  );
  if (changed) {
    throw new ProblemError(
      'version_conflict',
      `${changed} has changed since ${id} was filed. Edit the proposal to bind it to the new version, or reject it.`,
    );
  }
  const { versions, relations } = writer.effects;
  const [earlierVersions, earlierRelations] = [versions.length, relations.length];
  const memoryIds = await applyAction(writer, proposal);
  writer.announce('proposal.approved', memoryIds, id);
  const effects = { versions: versions.slice(earlierVersions), relations: relations.slice(earlierRelations) };
  return settle(writer, { ...proposal, memoryIds }, 'approved', note, effects);
}

/**
 * Files and approves at once, however full the queue is. If the same proposal is already pending, that one is approved.
 */
export async function enact(writer: ProjectWriter, filing: Filing, note: string): Promise<Proposal> {
  const { id, action, boundVersions, version } = await fileProposal(writer, filing, Infinity);
  const wanted = await bind(writer, filing.action);
  const isSame = canonicalJson([action, boundVersions]) === canonicalJson([filing.action, wanted.boundVersions]);
  const edited = isSame
    ? undefined
    : await editProposal(writer, id, { action: filing.action, expectedVersion: version });
  return approve(writer, id, { note, expectedVersion: edited?.version ?? version });
}

/** An undone proposal can be rejected too, because its finding still warns readers. */
async function reject(writer: ProjectWriter, id: string, { note, expectedVersion }: Verdict): Promise<Proposal> {
  const proposal = await inStatus(writer, id, ['pending', 'undone']);
  // A rejection stores no text and can be undone, so it need not name a version.
  requireSeen(writer, proposal, expectedVersion ?? proposal.version);
  writer.announce('proposal.rejected', proposal.memoryIds, id);
  return settle(writer, proposal, 'rejected', note);
}

async function undo(writer: ProjectWriter, id: string, { note }: Verdict): Promise<Proposal> {
  const { proposal, effects } = await proposalById(writer.sql, writer.project, id);
  if (proposal.status !== 'approved' && proposal.status !== 'rejected') {
    throw new ProblemError('conflict', `${id} is ${proposal.status}. Only an approval or a rejection can be undone.`);
  }
  if (effects) await revertEffects(writer, effects);
  writer.announce('proposal.undone', proposal.memoryIds, id);
  if (proposal.status === 'approved') return settle(writer, proposal, 'undone', note);
  return settle(writer, proposal, (await isOutdatedAnchorProposal(writer.sql, id)) ? 'outdated' : 'pending', note);
}

export async function editProposal(
  writer: ProjectWriter,
  id: string,
  { expectedVersion, ...changes }: Omit<Input<'editProposal'>, 'id'>,
): Promise<Proposal> {
  const proposal = await inStatus(writer, id, ['pending']);
  requireSeen(writer, proposal, expectedVersion);
  const { action, reason, evidence } = { ...proposal, ...changes };
  const edits = [...proposal.edits, { by: writer.actor, at: writer.at }];
  const { boundVersions } = await bind(writer, action);
  await writer.sql
    .repository(StoredProposal)
    .update({ id }, { memoryIds: memoryIdsOf(action), reason, action, boundVersions, evidence, edits });
  writer.announce('proposal.edited', memoryIdsOf(action), id);
  return (await proposalById(writer.sql, writer.project, id)).proposal;
}

/**
 * Refuses a decision on a version that the caller has not read. With no version named, they are assumed to have read
 * the original or their own last edit.
 */
function requireSeen({ actor }: ProjectWriter, { id, version, edits }: Proposal, expectedVersion?: number): void {
  const editor = edits.at(-1)?.by.name;
  if (version === (expectedVersion ?? (editor === actor.name ? version : 1))) return;
  const cause = editor ? `was edited by ${editor}, and is now` : 'is';
  throw new ProblemError(
    'version_conflict',
    `${id} ${cause} at version ${version}, so nothing was done. Read it again ("memory proposals show ${id}"), then decide. Over HTTP, send expectedVersion.`,
  );
}

async function inStatus(writer: ProjectWriter, id: string, allowed: ProposalStatus[]): Promise<Proposal> {
  const { proposal } = await proposalById(writer.sql, writer.project, id);
  if (!allowed.includes(proposal.status))
    throw new ProblemError(
      'conflict',
      `${id} is already ${proposal.status}. Only a pending proposal can be decided or edited.`,
    );
  return proposal;
}

async function settle(
  writer: ProjectWriter,
  { id, memoryIds }: Proposal,
  status: ProposalStatus,
  note?: string,
  effects?: Effects,
): Promise<Proposal> {
  const isDecided = status !== 'pending';
  await writer.sql.repository(StoredProposal).update(
    { id },
    {
      status,
      memoryIds,
      note: note ?? null,
      effects: effects ?? null,
      reviewer: isDecided ? writer.actor : null,
      decidedAt: isDecided ? writer.at : null,
      ...(status === 'approved' && { privateTo: null }),
    },
  );
  return (await proposalById(writer.sql, writer.project, id)).proposal;
}
