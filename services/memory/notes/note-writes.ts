import type { MemoryInput } from '#contracts';
import type { Repositories } from '#platform/database/database';
import { eraseVersions } from '../index/index-writes.ts';
import { addUnlessDuplicate } from '../memories/changes.ts';
import { eraseRelations } from '../memories/erase-relations.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions, type VersionRow } from '../memories/version-table.ts';
import { invalidateResidentIndexes } from '../projects/project-table.ts';
import { SessionTask } from './session-task.entity.ts';

/** A note is erased rather than marked as deleted, because its owner expects the words to be gone. */
export async function eraseNotes(sql: Repositories, storeId: number, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await eraseVersions(sql, storeId, ids);
  await eraseRelations(sql, storeId, ids);
  await invalidateResidentIndexes(sql, storeId);
}

export async function saveTask(store: ProjectWriter, task: SessionTask): Promise<void> {
  await store.sql.repository(SessionTask).upsert(task, ['storeId', 'sessionId', 'taskKey']);
}

/** The caller must save the task afterwards. */
export async function eraseNote(store: ProjectWriter, task: SessionTask): Promise<void> {
  if (task.noteId) await eraseNotes(store.sql, task.storeId, [task.noteId]);
  task.noteId = null;
}

/** The task's row stays, so that the note does not come back when its session continues. */
export async function deleteNote(store: ProjectWriter, noteId: string): Promise<void> {
  await eraseNotes(store.sql, store.project.id, [noteId]);
  await store.sql
    .repository(SessionTask)
    .update({ storeId: store.project.id, noteId }, { noteId: null, isDeleted: true });
}

/** A task that continues keeps its note's id, so that an agent which was told the id can still read it. */
export async function putNote(store: ProjectWriter, task: SessionTask, note: MemoryInput): Promise<void> {
  const [current] = task.noteId ? await currentVersions(store.sql, task.storeId, [task.noteId]) : [];
  if (current) await store.revise(current, note, 'edited');
  else task.noteId = (await addUnlessDuplicate(store, [note]))[0]!.row.id;
}

/** Adds the task's memory to the project, or updates the one that was shared before the task continued. */
export async function putShared(
  project: ProjectWriter,
  task: Pick<SessionTask, 'sharedId'>,
  note: MemoryInput,
): Promise<VersionRow> {
  const [current] = task.sharedId ? await currentVersions(project.sql, project.project.id, [task.sharedId]) : [];
  const row =
    current?.status === 'active'
      ? await project.revise(current, note, 'edited')
      : (await addUnlessDuplicate(project, [note]))[0]!.row;
  task.sharedId = row.id;
  return row;
}
