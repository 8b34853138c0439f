import { Any, IsNull } from 'typeorm';
import type { Repositories } from '#platform/database/database';
import { VersionRecord } from './entities.ts';

/** Returns the summaries by id, for a list that names memories. Ids that the project does not have are left out. */
export async function summariesOf(
  sql: Repositories,
  projectId: number,
  ids: string[],
): Promise<Record<string, string>> {
  const rows = await sql.repository(VersionRecord).find({
    select: { id: true, summary: true },
    where: { projectId, id: Any([...new Set(ids)]), replacedAt: IsNull() },
  });
  return Object.fromEntries(rows.map(({ id, summary }) => [id, summary]));
}
