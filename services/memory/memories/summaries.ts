import { Any, IsNull } from 'typeorm';
import type { Repositories } from '#platform/database/database';
import { VersionRecord } from './entities.ts';

/** By id, for a list that names memories. One that the project does not have is left out. */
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
