import { Any } from 'typeorm';
import type { PurgeTarget } from '#contracts';
import type { Transaction } from '#platform/database/database';
import { PurgedText } from '#platform/purges/purged-text';
import { VersionRecord } from '../memories/entities.ts';
import { lockProject } from '../projects/project-table.ts';
import { matchingPurge } from '../purge/purged-content.ts';
import { noteStoresOf } from './note-stores.ts';
import { eraseNotes } from './note-writes.ts';
import { SessionTask } from './session-task.entity.ts';

/**
 * Erases everybody's notes in the project that hold the purged text. It returns nothing, since a count would let the
 * purger search private notes. The caller holds the project's lock.
 */
export async function purgeNotes(sql: Transaction, { projectId, memoryIds, digests }: PurgeTarget): Promise<void> {
  const purged = new PurgedText([{ id: 'this', digests }]);
  for (const { id: storeId } of await noteStoresOf(sql, projectId)) {
    await lockProject(sql, storeId);
    const versions = await sql
      .repository(VersionRecord)
      .find({ select: { id: true, text: true, sources: true }, where: { projectId: storeId } });
    const ids = versions
      .filter((note) => memoryIds.includes(note.id) || matchingPurge(purged, note))
      .map(({ id }) => id);
    await eraseNotes(sql, storeId, ids);
    // The tasks are marked as deleted, or their notes would be made again when the session continues.
    const tasks = sql.repository(SessionTask);
    await tasks.update({ storeId, noteId: Any(ids) }, { noteId: null, isDeleted: true });
    await tasks.update({ storeId, sharedId: Any(memoryIds) }, { isDeleted: true });
  }
}
