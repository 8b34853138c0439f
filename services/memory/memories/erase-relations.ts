import { Any } from 'typeorm';
import type { Repositories } from '#platform/database/database';
import { StoredRelation } from './entities.ts';

/** Erases the relations that lead from or to any of these memories. */
export async function eraseRelations(sql: Repositories, projectId: number, ids: string[]): Promise<void> {
  await sql.repository(StoredRelation).delete([
    { projectId, fromId: Any(ids) },
    { projectId, toId: Any(ids) },
  ]);
}
