import { describeActor, ProblemError, type MemoryChanges, type Proposal } from '#contracts';
import { markLabel, negativeMarkOf, type NegativeMark } from '#contracts/marks';
import { sha256 } from '#contracts/sha256';
import { anchorStatesOf } from '../anchors/anchor-tables.ts';
import { isVerifyMark } from '../anchors/marks.ts';
import { VersionRecord } from '../memories/entities.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import type { VersionRow } from '../memories/version-table.ts';
import { fileProposal } from '../proposals/filing.ts';
import { MARK_PROPOSAL } from '../proposals/proposal-table.ts';

/** Returns whether the mark changes anything. "Wrong" is stronger than "outdated", and is not replaced by it. */
const changesMark = (mark: NegativeMark, memory: VersionRow): boolean =>
  ![mark, 'wrong'].includes(negativeMarkOf(memory) ?? '');

/**
 * Marks the memory at once for a person. For an agent it returns a proposal to do so, unless the mark is already there.
 */
export async function addObjection(
  writer: ProjectWriter,
  memory: VersionRow,
  mark: NegativeMark,
  reason?: string,
): Promise<Proposal | null> {
  const { id, status, text, summary } = memory;
  if (status === 'deleted')
    throw new ProblemError(
      'conflict',
      `${id} is deleted, so no agent is told it and it needs no mark. To mark it, restore it first.`,
    );
  const marker = describeActor(writer.actor);
  const changes = { staleReason: markLabel(mark, marker, writer.at, reason) };
  if (writer.actor.kind === 'person') {
    if (changesMark(mark, memory) || (reason && negativeMarkOf(memory) === mark))
      await writer.revise(memory, changes, 'edited');
    return null;
  }
  if (!changesMark(mark, memory)) return null;
  // The whole team sees the project's review queue, so no proposal may show a private note.
  if (memory.isNote)
    throw new ProblemError(
      'conflict',
      `${id} is a private session note, which only its owner can mark ${mark}. Ask them to run "memory mark ${id} ${mark}".`,
    );
  return fileProposal(writer, {
    action: { type: 'update', memoryId: id, changes },
    reason: `An agent found this ${mark}${reason ? `: ${reason}` : '.'}`,
    evidence: [{ memoryId: id, quote: summary }],
    // There is one proposal for each text and mark, however many agents object and in whatever words.
    fingerprint: MARK_PROPOSAL + sha256(JSON.stringify([id, mark, text])),
  });
}

/** Removes a mark, and restores the warning that the memory would have had without it. */
export async function withdrawObjection(writer: ProjectWriter, memory: VersionRow, mark: NegativeMark): Promise<void> {
  const { id, projectId, wordedAt } = memory;
  if (writer.actor.kind !== 'person')
    throw new ProblemError('forbidden', `Only a person can take back "${mark}". Ask the person you work for.`);
  if (negativeMarkOf(memory) !== mark)
    throw new ProblemError('conflict', `${id} is not marked ${mark}. "memory usage ${id}" shows its marks.`);
  const versions = await writer.sql.repository(VersionRecord).find({
    select: { doc: true, staleReason: true },
    where: { projectId, id, wordedAt },
    order: { version: 'DESC' },
  });
  const before =
    versions.find((version) => ![mark, 'wrong'].includes(negativeMarkOf(version) ?? ''))?.staleReason ?? null;
  // The code may have changed meanwhile. That warning must be restored, since `verify` takes a cleared warning as a
  // confirmation.
  const states = await anchorStatesOf(writer.sql, projectId, [id]);
  const verifyReason = states.find(({ reason }) => reason !== null)?.reason ?? null;
  const isSetByVerify = states.length > 0 && (before === null || isVerifyMark(before));
  await writer.revise(memory, { staleReason: isSetByVerify ? verifyReason : before }, 'edited');
}

/** A marked note that is shared uncorrected keeps its mark, but not the reason, which was written in private. */
export async function withMarkOf(note: VersionRow, project: ProjectWriter, copy: VersionRow): Promise<VersionRow> {
  const mark = negativeMarkOf(note);
  if (!mark || copy.text !== note.text) return copy;
  await addObjection(project, copy, mark);
  return project.current(copy.id);
}

/** Returns whether an edit would set, change or clear a mark other than by correcting the text. */
export function touchesMark(current: VersionRow, { text = current.text, staleReason }: MemoryChanges): boolean {
  if (staleReason === undefined || staleReason === current.staleReason) return false;
  return !!negativeMarkOf({ staleReason }) || (!!negativeMarkOf(current) && text === current.text);
}
