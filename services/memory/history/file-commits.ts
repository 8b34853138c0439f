import { isTest } from '#checkout/paths';
import { SilentCommit, type CommitRecord } from '#contracts';
import { isoTime, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import type { Unparsed } from '../unparsed.ts';

const MAX_COMMITS = 400;
/** A commit with more files than this is a reformatting, an upgrade or a move, and explains none of them. */
export const BULK_COMMIT_FILES = 20;
const MAX_RENAMES = 5;
/** A name is ambiguous if more files than this have it, not counting tests. */
const MAX_FILES_PER_NAME = 2;

/** Describes a commit as part of one file's history. */
export interface FileCommit extends Omit<SilentCommit, 'subject'>, Pick<CommitRecord, 'externalId' | 'fileCount'> {
  memoryId: string | null;
  silentSubject: string | null;
  hasBody: boolean;
  isCreation: boolean;
  symbols: string[];
}

/** Returns a file's commits, newest first, and follows renames. A commit and its rebased copy count once. */
export async function commitsOfFile(
  sql: Sql,
  projectId: number,
  path: string,
  repository?: string,
): Promise<FileCommit[]> {
  const rows = await sql.query<Unparsed<FileCommit, 'ranges'>>(
    `WITH RECURSIVE names (path, depth) AS (
       SELECT $2::text, 0 UNION
       SELECT f.renamed_from, depth + 1 FROM names JOIN memory.commit_files f ON f.project_id = $1 AND f.path = names.path
       WHERE f.renamed_from IS NOT NULL AND depth < ${MAX_RENAMES})
     SELECT c.commit, c.kind, c.external_id AS "externalId", c.memory_id AS "memoryId", c.silent_subject AS "silentSubject",
       c.has_body AS "hasBody", c.file_count AS "fileCount", ${isoTime('c.authored_at')} AS "authoredAt",
       f.path, f.ranges, f.symbols, f.change = 'added' AS "isCreation"
     FROM (SELECT DISTINCT path FROM names) AS name,
       LATERAL (SELECT * FROM memory.commit_files WHERE project_id = $1 AND path = name.path OFFSET 0) AS f,
       LATERAL (SELECT * FROM memory.commits WHERE key = f.commit_key OFFSET 0) AS c
     WHERE coalesce(c.repository = $3, true) ORDER BY c.committed_at DESC, c.key DESC LIMIT ${MAX_COMMITS}`,
    [projectId, path, repository],
  );
  const seen = new Set<string>();
  return rows
    .filter(({ externalId }) => !seen.has(externalId) && seen.add(externalId))
    .map((row) => ({ ...row, ranges: parseStored(SilentCommit.shape.ranges, row.ranges, 'StoredCommitFile.ranges') }));
}

/** Returns, for each file name, path suffix or symbol, the paths at which the history has it. */
export async function pathsNamed(sql: Sql, projectId: number, names: string[]): Promise<Map<string, string[]>> {
  if (names.length === 0) return new Map();
  const rows = await sql.query<{ name: string; paths: string[] }>(
    `SELECT asked AS name, ARRAY(
       SELECT path FROM (SELECT path FROM memory.commit_files WHERE project_id = $1 AND name = regexp_replace(asked, '.*/', '') OFFSET 0) AS named
       WHERE right('/' || path, length(asked) + 1) = '/' || asked
       UNION SELECT path FROM (SELECT project_id, path FROM memory.commit_files WHERE symbols @> ARRAY[asked] OFFSET 0) AS defining
       WHERE project_id = $1 LIMIT 20) AS paths
     FROM unnest($2::text[]) AS asked`,
    [projectId, names],
  );
  return new Map(rows.map(({ name, paths }) => [name, paths]));
}

export const pointsToOneFile = (paths: string[] = []): boolean =>
  paths.filter((path) => !isTest(path)).length <= MAX_FILES_PER_NAME;
