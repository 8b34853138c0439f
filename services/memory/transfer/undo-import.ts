import { ArrayOverlap, In } from 'typeorm';
import { NOW } from '#platform/database/columns';
import { VersionRecord } from '../memories/entities.ts';
import { eraseNotes } from '../notes/note-writes.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions, type VersionRow } from '../memories/version-table.ts';
import { revisionTo } from '../memories/version.ts';
import { StoredProposal } from '../proposals/proposal.entity.ts';
import { ImportedVersion } from './imported-version.entity.ts';

const SLICE = 500;

export async function recordImport(writer: ProjectWriter, importId: string, person: string): Promise<void> {
  // An import may give one memory several versions in a row.
  const changes = new Map<string, { before: number | null; after: number }>();
  for (const { id, before, after } of writer.effects.versions)
    changes.set(id, { before: changes.has(id) ? changes.get(id)!.before : before, after });
  const rows = [...changes].map(([memoryId, change]) => ({
    importId,
    person,
    projectId: writer.project.id,
    memoryId,
    ...change,
  }));
  if (rows.length > 0) await writer.sql.repository(ImportedVersion).insert(rows);
}

/**
 * Undoes a slice of an import, last change first. Memories that it created are erased, so that a corrected file can be
 * imported.
 */
export async function undoSlice(writer: ProjectWriter, importId: string, person: string) {
  const { sql, project } = writer;
  const table = sql.repository(ImportedVersion);
  const changes = await table.find({
    where: { importId, person, projectId: project.id },
    order: { key: 'DESC' },
    take: SLICE,
  });
  const current = new Map(
    (
      await currentVersions(
        sql,
        project.id,
        changes.map(({ memoryId }) => memoryId),
      )
    ).map((row) => [row.id, row]),
  );
  const [removed, kept]: [string[], string[]] = [[], []];
  let reverted = 0;
  for (const { memoryId, before, after } of changes) {
    const memory = current.get(memoryId);
    if (!memory) continue;
    if (memory.version !== after || (before === null && (await hasRetiredAnother(writer, memory, importId))))
      kept.push(memoryId);
    else if (before === null) removed.push(memoryId);
    else {
      const earlier = await sql
        .repository(VersionRecord)
        .findOneByOrFail({ projectId: project.id, id: memoryId, version: before });
      await writer.revise(memory, revisionTo(earlier), 'undone');
      reverted++;
    }
  }
  await sql
    .repository(StoredProposal)
    .update(
      { projectId: project.id, status: 'pending', memoryIds: ArrayOverlap(removed) },
      { status: 'outdated', decidedAt: NOW },
    );
  await eraseNotes(sql, project.id, removed);
  if (removed.length > 0) writer.announce('memory.deleted', removed);
  await table.delete({ key: In(changes.map(({ key }) => key)) });
  return { removed: removed.length, reverted, kept };
}

/** Such a memory is kept, because erasing it would leave an older memory superseded with no successor. */
async function hasRetiredAnother(
  { sql, project }: ProjectWriter,
  { id, relations }: VersionRow,
  importId: string,
): Promise<boolean> {
  const retired = relations
    .filter(({ type, fromId }) => type === 'supersedes' && fromId === id)
    .map(({ toId }) => toId);
  if (retired.length === 0) return false;
  const own = await sql.repository(ImportedVersion).countBy({ importId, projectId: project.id, memoryId: In(retired) });
  return own < (await currentVersions(sql, project.id, retired)).length;
}
