import { isTest } from '#checkout/paths';
import type { CommitCitation } from '#contracts';
import { truncate } from '#contracts/text';
import { isoTime, type Sql } from '#platform/database/database';
import { BULK_COMMIT_FILES } from './file-commits.ts';

/** A commit counts as undone once this share of its lines has been replaced. */
const REPLACED_SHARE = 0.5;
const SUBJECT_LENGTH = 120;

interface Row extends Omit<CommitCitation, 'subject' | 'memoryId'> {
  asked: number;
  key: number;
  subject: string | null;
  memoryId: string | null;
  path: string | null;
  isRevert: boolean;
  lost: number;
  written: number;
}

/**
 * Returns, by each commit's key, the later commit that reverted it, or else the one that replaced most of its lines
 * outside tests. A revert that was itself reverted does not count.
 */
export async function undoingCommitsOf(sql: Sql, keys: number[]): Promise<Map<number, CommitCitation>> {
  if (keys.length === 0) return new Map();
  const rows = await sql.query<Row>(
    `SELECT c.key AS asked, later.key, later.commit, later.kind, later.memory_id AS "memoryId", ${isoTime('later.authored_at')} AS "authoredAt",
       coalesce(later.silent_subject, (SELECT split_part(text, E'\\n', 1) FROM memory.versions
         WHERE project_id = c.project_id AND id = later.memory_id AND replaced_at IS NULL AND status = 'active')) AS subject,
       found.path, found.is_revert AS "isRevert", found.lost, found.written
     FROM (SELECT * FROM memory.commits WHERE key = ANY ($1) OFFSET 0) AS c CROSS JOIN LATERAL (
       SELECT key, NULL AS path, true AS is_revert, 0 AS lost, 0 AS written FROM memory.commits WHERE reverts = c.commit
       UNION ALL
       SELECT other.commit_key, own.path, false, (SELECT count(*) FROM unnest(own.added) AS line WHERE line = ANY (other.removed)), cardinality(own.added)
       FROM (SELECT * FROM memory.commit_files WHERE commit_key = c.key AND added <> '{}' ORDER BY cardinality(added) DESC LIMIT 8) AS own
         LEFT JOIN LATERAL (SELECT * FROM memory.commit_files WHERE project_id = own.project_id AND path = own.path AND removed && own.added OFFSET 0) AS other ON true
     ) AS found LEFT JOIN memory.commits later ON later.key = found.key AND later.project_id = c.project_id AND later.repository = c.repository
       AND (found.is_revert OR later.file_count <= ${BULK_COMMIT_FILES})
       AND later.is_merged AND (later.committed_at, later.key) > (c.committed_at, c.key)
       AND NOT EXISTS (SELECT FROM memory.commits WHERE reverts = later.commit AND project_id + 0 = c.project_id)
     ORDER BY later.committed_at, later.key`,
    [keys],
  );
  return new Map(
    keys.flatMap((asked) => {
      const found = undoingAmong(rows.filter((row) => row.asked === asked));
      if (!found) return [];
      const { commit, kind, authoredAt, subject, isRevert, memoryId } = found;
      const undoing = {
        commit,
        authoredAt,
        memoryId: memoryId ?? undefined,
        subject: truncate(subject ?? '', SUBJECT_LENGTH),
      };
      return [[asked, { ...undoing, kind: isRevert ? 'revert' : kind === 'revert' ? 'other' : kind }]];
    }),
  );
}

function undoingAmong(rows: Row[]): Row | undefined {
  const revert = rows.find(({ isRevert, commit }) => isRevert && commit);
  if (revert) return revert;
  const outsideTests = rows.filter(({ path }) => path && !isTest(path));
  const written = [...new Map(outsideTests.map(({ path, written }) => [path, written])).values()].reduce(
    (a, b) => a + b,
    0,
  );
  const losses = outsideTests.filter(({ commit }) => commit);
  const lostTo = (key: number): number => losses.reduce((sum, row) => sum + (row.key === key ? row.lost : 0), 0);
  const lost = losses.reduce((sum, row) => sum + row.lost, 0);
  return lost >= REPLACED_SHARE * written ? losses.toSorted((a, b) => lostTo(b.key) - lostTo(a.key))[0] : undefined;
}
