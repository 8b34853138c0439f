import {
  operations,
  SessionCharacters,
  type Input,
  type MemoryUsage,
  type Output,
  type ProjectContext,
  type ProjectUsage,
  type Telling,
  type UsedMemory,
} from '#contracts';
import { labelOpening, negativeMarkOf } from '#contracts/marks';
import { USER_MODEL } from '#contracts/project-reference';
import { isoTime, onlyRow, type Repositories, type Sql } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { parseStored } from '#platform/database/stored-json';
import type { VersionRow } from '../memories/version-table.ts';
import type { Unparsed } from '../unparsed.ts';
import { StoredTelling } from './entities.ts';

export const CHARACTER_DAYS = 30;

const USED_COLUMNS = `v.id, v.summary, v.stale_reason AS "staleReason", ${isoTime('v.created_at')} AS "createdAt",
  (SELECT parent_id IS NOT NULL FROM memory.projects WHERE id = v.project_id) AS private,
  coalesce(total.times, 0) AS "timesTold", ${isoTime('total.last_at')} AS "lastToldAt",
  (SELECT count(*) FROM memory.helpful_marks WHERE holder_id = v.project_id AND memory_id = v.id) AS helpful`;
const WITH_TOTAL = 'LEFT JOIN memory.told_totals total ON total.holder_id = v.project_id AND total.memory_id = v.id';

type Listing = ProjectUsage['mostTold'];

/** Selects up to `$2` of the active memories that the projects and stores in `$1` hold, and counts all that match. */
const listing = (condition: string, order: string): string =>
  `SELECT ${USED_COLUMNS}, matches FROM (
     SELECT v.doc, count(*) OVER () AS matches FROM memory.versions v ${WITH_TOTAL}
     WHERE v.project_id = ANY ($1) AND v.replaced_at IS NULL AND v.status = 'active' AND ${condition} ORDER BY ${order} LIMIT $2
   ) AS chosen JOIN memory.versions v USING (doc) ${WITH_TOTAL} ORDER BY ${order}`;

function toListing(rows: (UsedMemory & { matches: number })[]): Listing {
  const listed: Listing = { total: 0, memories: [] };
  for (const { matches, ...memory } of rows) {
    listed.total = matches;
    listed.memories.push(memory);
  }
  return listed;
}

export async function listMostTold(sql: Sql, holderIds: number[], limit: number): Promise<Listing> {
  const order = 'total.times DESC, total.last_at DESC, v.sequence';
  return toListing(await sql.query(listing('total.times > 0', order), [holderIds, limit]));
}

export async function listNeverTold(sql: Sql, holderIds: number[], limit: number): Promise<Listing> {
  const order = `v.thread IS NOT NULL OR coalesce(starts_with(v.external_id, 'commit:'), false), v.created_at, v.sequence`;
  return toListing(await sql.query(listing('total.times IS NULL', order), [holderIds, limit]));
}

export async function listHelpful(sql: Sql, holderIds: number[], limit: number): Promise<Listing> {
  const isHelpful = 'EXISTS (SELECT FROM memory.helpful_marks WHERE holder_id = v.project_id AND memory_id = v.id)';
  const order = 'total.last_at DESC NULLS LAST, v.sequence DESC';
  return toListing(await sql.query(listing(isHelpful, order), [holderIds, limit]));
}

export async function listMarkedWrong(sql: Sql, holderIds: number[], limit: number): Promise<Listing> {
  const values = [holderIds, limit, labelOpening('wrong')];
  return toListing(await sql.query(listing('starts_with(v.stale_reason, $3)', 'v.updated_at DESC'), values));
}

/** Counts the last seven days' tellings of the memories that these projects and stores hold. */
export async function toldThisWeek(
  sql: Sql,
  projectId: number,
  holderIds: number[],
): Promise<Omit<Output<'usageThisWeek'>, 'helpful'>> {
  const week = onlyRow(
    await sql.query<{ sessions: number; times: number; told: unknown }>(
      `WITH week AS (
         SELECT person, agent_session_id, holder_id, memory_id FROM memory.tellings JOIN memory.told_memories ON telling = key
         WHERE project_id = $1 AND at > now() - interval '7 days' AND holder_id = ANY ($2)),
       most AS (
         SELECT v.id, v.summary, count(*) AS times FROM week
         JOIN memory.versions v ON v.project_id = holder_id AND v.id = memory_id AND v.replaced_at IS NULL AND v.status <> 'deleted'
         GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT 5)
       SELECT count(DISTINCT person || ' ' || agent_session_id) AS sessions, count(*) AS times,
         (SELECT coalesce(json_agg(most), '[]') FROM most) AS told FROM week`,
      [projectId, holderIds],
    ),
  );
  return { ...week, told: parseStored(operations.usageThisWeek.output.shape.told, week.told, 'told') };
}

export async function usageOf(
  sql: Sql,
  memory: VersionRow,
  reader: { person: string; marker: string },
  limit: number,
): Promise<MemoryUsage> {
  const used = onlyRow(
    await sql.query<Omit<MemoryUsage, 'mark' | 'recent'>>(
      `SELECT ${USED_COLUMNS}, ${isoTime('total.first_at')} AS "firstToldAt",
         EXISTS (SELECT FROM memory.helpful_marks WHERE holder_id = v.project_id AND memory_id = v.id AND person = $2 AND marker = $3) AS "isHelpfulToYou"
       FROM memory.versions v ${WITH_TOTAL} WHERE v.doc = $1`,
      [memory.doc, reader.person, reader.marker],
    ),
  );
  const recent = await sql.query<MemoryUsage['recent'][number]>(
    `SELECT ${isoTime('at')} AS at, via, actor FROM memory.tellings telling
     WHERE key IN (SELECT telling FROM memory.told_memories WHERE holder_id = $1 AND memory_id = $2)
     ORDER BY telling.at DESC, key DESC LIMIT $3`,
    [memory.projectId, memory.id, limit],
  );
  return { ...used, mark: negativeMarkOf(memory) ?? null, recent };
}

/**
 * Sums the rows that `tellings` selects from the `recent` ones of project `$1`. A telling without a session counts only
 * in the totals.
 */
const characterTotals = (tellings: string): string =>
  `WITH recent AS (SELECT * FROM memory.tellings WHERE project_id = $1 AND at > now() - interval '${CHARACTER_DAYS} days'),
     counted AS (${tellings}),
     sessions AS (SELECT sum(characters) AS characters FROM counted WHERE agent_session_id IS NOT NULL GROUP BY person, agent_session_id),
     ways AS (SELECT via, count(*) AS times, sum(characters) AS characters FROM counted GROUP BY via)
   SELECT count(*) AS sessions, round(percentile_cont(0.5) WITHIN GROUP (ORDER BY characters))::bigint AS median,
     max(characters)::bigint AS most, (SELECT coalesce(sum(characters), 0)::bigint FROM ways) AS total,
     (SELECT coalesce(json_agg(ways ORDER BY characters DESC, via), '[]') FROM ways) AS "byVia"
   FROM sessions`;

function toCharacters(rows: Unparsed<SessionCharacters, 'byVia'>[]): SessionCharacters {
  return parseStored(SessionCharacters, onlyRow(rows), 'characters');
}

/**
 * Counts all characters that the caller's own sessions were told, including headings, warnings and private memories.
 */
export async function ownCharacters(sql: Sql, { caller, project }: ProjectContext): Promise<SessionCharacters> {
  const own =
    'SELECT person, agent_session_id, via, characters FROM recent WHERE person = $2 AND (NOT is_private OR $3)';
  return toCharacters(await sql.query(characterTotals(own), [project.id, caller.person, caller.userModel]));
}

/**
 * Counts only the text of the project's own memories, since even the length of a caution could reveal a private note.
 */
export async function teamCharacters(sql: Sql, projectId: number): Promise<SessionCharacters> {
  const shared = `SELECT person, agent_session_id, via, sum(least(told.characters, length(v.text))) AS characters
    FROM recent JOIN memory.told_memories told ON told.telling = key JOIN memory.versions v USING (doc)
    WHERE holder_id = $1 GROUP BY key, 1, 2, 3`;
  return toCharacters(await sql.query(characterTotals(shared), [projectId]));
}

export async function ownTellings(
  sql: Repositories,
  { agentSessionId, cursor, limit }: Input<'listTellings'>,
  { caller, project }: ProjectContext,
): Promise<Output<'listTellings'>> {
  const { rows, nextCursor } = await findPage(
    sql.repository(StoredTelling),
    { projectId: project.id, person: caller.person, isPrivate: caller.userModel ? null : false, agentSessionId },
    { cursor, limit },
  );
  const memories = await memoriesToldIn(
    sql,
    rows.map(({ key }) => key),
  );
  const tellings = rows.map(({ key, at, agentSessionId, via, characters }) => ({
    at: at.toISOString(),
    agentSessionId,
    via,
    characters,
    memories: memories.get(key) ?? [],
  }));
  return { tellings, nextCursor };
}

/** Returns each telling's memories in the order in which they were told, by the telling's key. */
async function memoriesToldIn(sql: Sql, keys: number[]): Promise<Map<number, Telling['memories']>> {
  const rows = await sql.query<Telling['memories'][number] & { telling: number }>(
    `SELECT telling, v.id, v.version, v.summary, told.characters, form, holder.owner IS NOT NULL AS private,
       coalesce((SELECT slug FROM memory.projects WHERE id = coalesce(holder.parent_id, holder.id)), $2) AS project
     FROM memory.told_memories told JOIN memory.versions v USING (doc) JOIN memory.projects holder ON holder.id = holder_id
     WHERE telling = ANY ($1) ORDER BY place`,
    [keys, USER_MODEL],
  );
  const memories = new Map(keys.map((key): [number, Telling['memories']] => [key, []]));
  for (const { telling, ...memory } of rows) memories.get(telling)?.push(memory);
  return memories;
}
