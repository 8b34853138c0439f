import type { Sql } from '#platform/database/database';
import type { StoredVersion } from '../memories/version.ts';

/** A turn is compared with this many turns before it. */
const TURNS_BACK = 20;

type Turn = Pick<StoredVersion, 'threadKey' | 'threadPosition'> & { terms: string[] };

/**
 * Returns, for each conversation turn, how many of its terms the turns before it had not used. Other memories get null.
 */
export async function noveltyOf(
  sql: Sql,
  versions: (Turn & Pick<StoredVersion, 'speaker'>)[],
): Promise<(number | null)[]> {
  const turns = new Set(versions.filter(({ threadKey, speaker }) => threadKey !== null && speaker !== null));
  const said = new Map(
    [...(await turnsBefore(sql, [...turns])), ...versions].map(({ threadKey, threadPosition, terms }) => [
      `${threadKey} ${threadPosition}`,
      terms,
    ]),
  );
  return versions.map((version) => {
    if (!turns.has(version)) return null;
    const fresh = new Set(version.terms);
    for (let back = 1; back <= TURNS_BACK; back++)
      for (const term of said.get(`${version.threadKey} ${version.threadPosition! - back}`) ?? []) fresh.delete(term);
    return fresh.size;
  });
}

async function turnsBefore(sql: Sql, turns: Turn[]): Promise<Turn[]> {
  if (!turns.some(({ threadPosition }) => threadPosition! > 1)) return [];
  return sql.query<Turn>(
    `SELECT thread_key AS "threadKey", thread_position AS "threadPosition",
       ARRAY(SELECT term FROM memory.postings WHERE doc = v.doc) AS terms
     FROM (SELECT key, min(place) AS first FROM unnest($1::integer[], $2::integer[]) AS turn (key, place) GROUP BY key) AS thread,
       LATERAL (SELECT doc, thread_key, thread_position FROM memory.versions
         WHERE thread_key = key AND thread_position BETWEEN first - ${TURNS_BACK} AND first - 1 AND replaced_at IS NULL OFFSET 0) AS v`,
    [turns.map(({ threadKey }) => threadKey), turns.map(({ threadPosition }) => threadPosition)],
  );
}
