import { commitOf, type SearchResult } from '#contracts';
import type { Sql } from '#platform/database/database';
import { versionsKnownAt, type VersionRow } from '../memories/version-table.ts';
import { changesSince } from './note-commits.ts';
import { undoingCommitsOf } from './undone.ts';

export type Annotations = Pick<SearchResult, 'commit' | 'codeChanges'>;

/** Returns what the commit history says about each commit message and session note among these memories, by doc. */
export async function annotationsOf(sql: Sql, rows: VersionRow[]): Promise<Map<number, Annotations>> {
  const messages = rows.filter(commitOf);
  const commits = messages.length
    ? await sql.query<{
        key: number;
        projectId: number;
        memoryId: string;
        kind: NonNullable<Annotations['commit']>['kind'];
      }>(
        `SELECT key, project_id AS "projectId", memory_id AS "memoryId", kind FROM memory.commits
         WHERE memory_id = ANY ($1) ORDER BY is_merged DESC, key DESC`,
        [messages.map(({ id }) => id)],
      )
    : [];
  const [undoings, changes] = await Promise.all([
    undoingCommitsOf(
      sql,
      commits.map(({ key }) => key),
    ),
    changesSince(sql, rows),
  ]);
  return new Map(
    rows.map((row) => {
      const commit = commits.find(({ projectId, memoryId }) => projectId === row.projectId && memoryId === row.id);
      return [
        row.doc,
        {
          commit: commit && { kind: commit.kind, undoneBy: undoings.get(commit.key) },
          codeChanges: changes.get(row.doc),
        },
      ];
    }),
  );
}

/** Returns the message of the commit that undid each of these, by the doc of the commit that was undone. */
export async function revertMessagesOf(
  sql: Sql,
  rows: VersionRow[],
  annotations: Map<number, Annotations>,
): Promise<Map<number, VersionRow>> {
  const idOf = ({ doc }: VersionRow) => annotations.get(doc)?.commit?.undoneBy?.memoryId;
  const undone = rows.filter(idOf);
  if (undone.length === 0) return new Map();
  const reverts = await versionsKnownAt(
    sql,
    undone.map(({ projectId }) => projectId),
    undone.flatMap((row) => idOf(row) ?? []),
  );
  return new Map(
    undone.flatMap((row) =>
      reverts
        .filter(({ projectId, id, status }) => projectId === row.projectId && id === idOf(row) && status === 'active')
        .map((revert) => [row.doc, revert] as const),
    ),
  );
}
