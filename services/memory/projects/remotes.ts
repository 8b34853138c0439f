import { ProblemError } from '#contracts';
import type { Repositories, Sql } from '#platform/database/database';
import { Remote } from './entities.ts';

export async function claimRemote(sql: Repositories, remote: string, projectId: number): Promise<void> {
  const [owner] = await projectsOfRemotes(sql, [remote]);
  if (!owner) await sql.repository(Remote).insert({ remote, projectId });
  else if (owner.id !== projectId)
    throw new ProblemError(
      'conflict',
      `${remote} belongs to project ${owner.slug}. Join the two with "memory projects merge", or unlink it there first.`,
    );
}

/** Returns the project of each of these remotes that has one. */
export function projectsOfRemotes(
  sql: Sql,
  remotes: string[],
): Promise<{ remote: string; id: number; slug: string; isReleasedSpelling: boolean }[]> {
  return sql.query(
    `SELECT remote, id, slug, is_released_spelling AS "isReleasedSpelling"
     FROM memory.remotes JOIN memory.projects ON id = project_id WHERE remote = ANY ($1)`,
    [remotes],
  );
}

/** Returns a repository's current address, since a clone may still use an earlier one. */
export async function currentName<Name extends string | undefined>(
  sql: Sql,
  projectId: number,
  remote: Name,
): Promise<Name | string> {
  if (!remote) return remote;
  const [row] = await sql.query<{ successor: string | null }>(
    'SELECT successor FROM memory.remotes WHERE remote = $2 AND project_id = $1',
    [projectId, remote],
  );
  return row?.successor ?? remote;
}

/**
 * Renames a repository in a project's anchors, documents and commits, so that they are still found and not ingested
 * twice. It makes no new versions, since no memory's content changes.
 */
export async function renameRepository(sql: Sql, projectId: number, from: string, to: string): Promise<void> {
  if (from === to) return;
  const values = [projectId, from, to];
  await sql.query(
    `UPDATE memory.remotes SET successor = nullif($3, remote) WHERE project_id = $1 AND (remote IN ($2, $3) OR successor = $2)`,
    values,
  );
  await sql.query(
    `UPDATE memory.versions SET
       external_id = CASE WHEN external_id ~ '^(doc|commit|pack):' THEN replace(external_id, ':' || $2 || ':', ':' || $3 || ':') ELSE external_id END,
       sources = (SELECT jsonb_agg(CASE WHEN source->>'repository' = $2 THEN source || jsonb_build_object('repository', $3::text) ELSE source END ORDER BY place)
                  FROM jsonb_array_elements(sources) WITH ORDINALITY AS item (source, place))
     WHERE project_id = $1 AND sources @> jsonb_build_array(jsonb_build_object('repository', $2::text))`,
    values,
  );
  await sql.query(
    `UPDATE memory.commits old SET repository = $3, external_id = replace(external_id, ':' || $2 || ':', ':' || $3 || ':')
     WHERE project_id = $1 AND repository = $2
       AND NOT EXISTS (SELECT FROM memory.commits WHERE project_id = $1 AND repository = $3 AND commit = old.commit)`,
    values,
  );
  await sql.query(
    `UPDATE memory.anchor_standings old SET repository = $3 WHERE project_id = $1 AND repository = $2
       AND NOT EXISTS (SELECT FROM memory.anchor_standings WHERE project_id = $1 AND repository = $3 AND memory_id = old.memory_id)`,
    values,
  );
}
