import { sessionOf, type CodeChange } from '#contracts';
import { isoTime, type Sql } from '#platform/database/database';
import type { VersionRow } from '../memories/version-table.ts';

const CHANGES_TOLD = 2;

/**
 * Lists a store's notes. Those whose edits are on the default branch come first, and the newer come first in each
 * group.
 */
export function mergedFirst(
  sql: Sql,
  projectId: number,
  storeId: number,
): Promise<{ id: string; mergedIn: string | null }[]> {
  return sql.query(
    `SELECT id, merged.commit AS "mergedIn" FROM memory.versions note LEFT JOIN LATERAL (
       SELECT c.commit FROM jsonb_to_record(note.sources->0) AS source (edited text[], written integer[])
         JOIN memory.commit_files f ON f.project_id = $1 AND f.path = ANY (source.edited) AND f.added && source.written
         JOIN memory.commits c ON c.key = f.commit_key AND c.is_merged AND c.committed_at > note.occurred_at - interval '1 day'
       ORDER BY c.committed_at, c.key LIMIT 1) AS merged ON true
     WHERE note.project_id = $2 AND note.replaced_at IS NULL AND note.status = 'active'
     ORDER BY merged.commit IS NULL, note.occurred_at DESC, note.sequence DESC`,
    [projectId, storeId],
  );
}

/**
 * Returns, by each session note's doc, the files that it edited or named and that the default branch has changed since,
 * with the last commit to change each. A commit that merged the session's own lines does not count.
 */
export async function changesSince(sql: Sql, rows: VersionRow[]): Promise<Map<number, CodeChange[]>> {
  const notes = rows.flatMap((row) => {
    const { edited = [], named = [], written = [] } = sessionOf(row) ?? {};
    const { doc, projectId, occurredAt } = row;
    return edited.length + named.length > 0 ? { doc, projectId, occurredAt, edited, named, written } : [];
  });
  if (notes.length === 0) return new Map();
  const changes = await sql.query<CodeChange & { doc: number }>(
    `SELECT DISTINCT ON (note.doc, f.path) note.doc, f.path, c.commit, ${isoTime('c.committed_at')} AS at
     FROM json_to_recordset($1) AS note (doc bigint, "projectId" integer, "occurredAt" timestamptz, edited text[], named text[], written integer[])
       JOIN memory.projects holder ON holder.id = note."projectId",
       LATERAL (SELECT * FROM memory.commit_files WHERE project_id = coalesce(holder.parent_id, holder.id) AND path = ANY (note.edited || note.named)
                UNION SELECT * FROM memory.commit_files WHERE note.edited = '{}' AND symbols && ARRAY(SELECT name FROM unnest(note.named) AS name WHERE name ~ '._|[a-z][A-Z]')
                  AND project_id + 0 = coalesce(holder.parent_id, holder.id)) AS f
       JOIN memory.commits c ON c.key = f.commit_key
     WHERE c.is_merged AND c.committed_at >= date_trunc('second', note."occurredAt") AND f.change <> 'added' AND NOT f.added && note.written
       AND (c.committed_at > note."occurredAt" OR f.removed && note.written)
     ORDER BY note.doc, f.path, c.committed_at DESC, c.key DESC`,
    [JSON.stringify(notes)],
  );
  const byNote = new Map<number, CodeChange[]>();
  for (const { doc, ...change } of changes)
    byNote.set(doc, [...(byNote.get(doc) ?? []), change].slice(0, CHANGES_TOLD));
  return byNote;
}
