import type { SearchResult } from '#contracts';
import type { Sql } from '#platform/database/database';
import { sectionsUnder, toMemory } from '../memories/version-table.ts';

/** A section this short, with subsections, only introduces them. */
const INTRODUCTION_LENGTH = 400;
const MAX_SUBSECTIONS = 40;

/** Returns the subsections of a section that says little itself, in the document's order. */
export async function subsectionsOf(sql: Sql, projectId: number, section: SearchResult): Promise<SearchResult[]> {
  const { externalId, text, score } = section;
  if (!externalId?.startsWith('doc:') || text.length > INTRODUCTION_LENGTH) return [];
  // The key ends in the trail of headings, between two number signs.
  const trail = externalId.slice(0, externalId.lastIndexOf('#'));
  const rows = await sectionsUnder(sql, projectId, {
    thread: section.thread,
    prefix: `${trail} › `,
    limit: MAX_SUBSECTIONS,
  });
  return rows.map((row) => ({ ...toMemory(row), score, outdatedBy: [], contradicts: [] }));
}
