import type { Input, Output } from '#contracts';
import type { Sql } from '#platform/database/database';
import { pageOfMemories } from '../memories/version-pages.ts';
import { allVersionsOf, toMemory } from '../memories/version-table.ts';

/** Returns a page of a project's memories with their history, oldest first. */
export async function exportPage(
  sql: Sql,
  projectId: number,
  { cursor, limit, ...filters }: Input<'exportMemories'>,
): Promise<Output<'exportMemories'>> {
  const { rows, nextCursor } = await pageOfMemories(sql, projectId, filters, {
    order: 'ASC',
    withHistory: true,
    cursor,
    limit,
  });
  const edited = rows.filter(({ version }) => version > 1).map(({ id }) => id);
  const versions = await allVersionsOf(sql, projectId, edited);
  const memories = rows.map((row) => ({
    ...toMemory(row, filters.asOf),
    history: versions
      .filter(({ id, version }) => id === row.id && version < row.version)
      .map((earlier) => toMemory(earlier)),
  }));
  return { memories, nextCursor };
}
