import { ProblemError, type MemoryChanges, type MemoryInput } from '#contracts';
import type { ProjectWriter } from './project-writer.ts';
import { DuplicateFinder } from './duplicate-finder.ts';
import type { VersionRow } from './version-table.ts';
import { firstVersion } from './version.ts';

/** Stores each input that does not duplicate an active memory, and returns the new or existing memory for each. */
export async function addUnlessDuplicate(
  writer: ProjectWriter,
  inputs: MemoryInput[],
  author = writer.actor,
): Promise<{ row: VersionRow; duplicate: boolean }[]> {
  const versions = inputs.map((input) => ({ ...firstVersion(input, writer.authorship('created')), author }));
  const existing = (await writer.possibleDuplicates(versions)).filter((row) => row.status === 'active');
  const repeats = new DuplicateFinder(existing);
  const outcomes = versions.map((version) => {
    const originalId = repeats.originalOf(version);
    if (!originalId) repeats.remember(version);
    return { version, originalId };
  });
  const added = await writer.insert(outcomes.flatMap(({ version, originalId }) => (originalId ? [] : [[version]])));
  const rows = new Map([...existing, ...added].map((row) => [row.id, row]));
  return outcomes.map(({ version, originalId }) => ({
    row: rows.get(originalId ?? version.id)!,
    duplicate: !!originalId,
  }));
}

export function edit(writer: ProjectWriter, current: VersionRow, changes: MemoryChanges): Promise<VersionRow> {
  if (current.status === 'deleted' && changes.status !== 'active') {
    throw new ProblemError('conflict', `${current.id} is deleted. Restore it before you change it.`);
  }
  const statusChange = changes.status === 'active' ? 'restored' : 'deprecated';
  return writer.revise(current, changes, changes.status && changes.status !== current.status ? statusChange : 'edited');
}

/** Retires these memories in favour of another, and returns them. */
export async function supersede(writer: ProjectWriter, fromId: string, ids: string[]): Promise<VersionRow[]> {
  const retired = [];
  for (const toId of ids) {
    await writer.link({ type: 'supersedes', fromId, toId });
    retired.push(await writer.current(toId));
  }
  return retired;
}
