import type { MemoryFilters } from '#contracts/operations/memories';
import type { Sql } from '#platform/database/database';
import { versionsByDoc, type VersionRow } from './version-table.ts';
import { cleanTags } from './version.ts';

/** A page of long memories ends early, at about this much text. */
const PAGE_BYTES = 4 * 2 ** 20;

interface Paging {
  limit: number;
  cursor?: string | null;
}

interface Listing extends Paging {
  order: 'ASC' | 'DESC';
  /** The caller will add each memory's earlier versions, so they count towards the page's size. */
  withHistory?: boolean;
}

interface Page {
  rows: VersionRow[];
  nextCursor: string | null;
}

/** An entry is a version that may go on the page. Its `place` is the cursor that follows it. */
interface Entry {
  doc: number;
  place: number;
  bytes: number;
}

/** Returns a page of a project's memories, in their order of arrival or its reverse. */
export async function pageOfMemories(
  sql: Sql,
  projectId: number,
  { status, tags, type, stale, ingested, contains, asOf }: MemoryFilters,
  { order, cursor, limit, withHistory }: Listing,
): Promise<Page> {
  // The statement is planned anew for each call, so a filter that is not given drops out of the plan.
  const entries = await sql.query<Entry>(
    `SELECT doc, sequence AS place, octet_length(text)::bigint * ${withHistory ? 'version' : '1'} AS bytes FROM memory.versions
     WHERE project_id = $1
       AND CASE WHEN $2::timestamptz IS NULL THEN replaced_at IS NULL
                ELSE memory.known_since(version, created_at, updated_at) <= $2 AND (replaced_at IS NULL OR replaced_at > $2) END
       AND ($3::text = 'all' OR status = $3)
       AND ($4::text[] IS NULL OR tags @> $4)
       AND ($5::text IS NULL OR type = $5)
       AND ($6::boolean IS NULL OR (stale_reason IS NOT NULL) = $6)
       AND ($7::boolean IS NULL OR coalesce(external_id ~ '^(doc|commit|pack):', false) = $7)
       AND ($8::text[] IS NULL OR NOT EXISTS (SELECT FROM unnest($8) AS word WHERE strpos(lower(text), lower(word)) = 0))
       AND ($9::bigint IS NULL OR sequence ${order === 'ASC' ? '>' : '<'} $9)
     ORDER BY sequence ${order} LIMIT $10`,
    [
      projectId,
      asOf,
      status,
      tags && cleanTags(tags),
      type,
      stale,
      ingested,
      contains?.split(/\s+/),
      cursor,
      limit + 1,
    ],
  );
  return loadPage(sql, entries, limit);
}

/** Returns a page of one memory's versions, the earliest first. */
export async function pageOfHistory(sql: Sql, projectId: number, id: string, { cursor, limit }: Paging): Promise<Page> {
  const entries = await sql.query<Entry>(
    `SELECT doc, version AS place, octet_length(text) AS bytes FROM memory.versions
     WHERE project_id = $1 AND id = $2 AND version > $3::bigint ORDER BY version LIMIT $4`,
    [projectId, id, cursor ?? 0, limit + 1],
  );
  return loadPage(sql, entries, limit);
}

async function loadPage(sql: Sql, entries: Entry[], limit: number): Promise<Page> {
  const page = [];
  let bytes = 0;
  for (const entry of entries) {
    if (page.length === limit || bytes >= PAGE_BYTES) break;
    page.push(entry);
    bytes += entry.bytes;
  }
  const rows = await versionsByDoc(
    sql,
    page.map(({ doc }) => doc),
  );
  return { rows, nextCursor: page.length < entries.length ? String(page.at(-1)?.place) : null };
}
