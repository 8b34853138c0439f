import type { Sql } from '#platform/database/database';
import { tellsTime } from '../text/dates.ts';
import { isQuestion } from '../text/passages.ts';
import type { VersionRecord } from './entities.ts';
import { contentHash } from './version.ts';

export type NewRow = Omit<VersionRecord, 'doc' | 'contentHash' | 'asks' | 'tellsTime'>;

/** The rows travel as one JSON parameter, so that a slice of a bulk load takes one short statement. */
export async function insertVersions(sql: Sql, rows: NewRow[]): Promise<(NewRow & { doc: number })[]> {
  const records: Omit<VersionRecord, 'doc'>[] = rows.map((row) => ({
    ...row,
    contentHash: contentHash(row),
    asks: isQuestion(row.text),
    tellsTime: tellsTime(row.text),
  }));
  const inserted = await sql.query<{ doc: number; id: string; version: number }>(
    `INSERT INTO memory.versions (
       project_id, id, version, sequence, status, text, summary, keywords,
       type, tags, importance, confidence, sources, occurred_at, occurred_given,
       thread, thread_key, thread_position, speaker, external_id, stale_reason,
       content_hash, length, novelty, asks, tells_time, author, change, changed_by,
       created_at, worded_at, updated_at, deleted_at, replaced_at)
     SELECT * FROM json_to_recordset($1) AS (
       "projectId" integer, id text, version integer, sequence bigint, status text, text text, summary text, keywords text[],
       type text, tags text[], importance smallint, confidence float8, sources jsonb, "occurredAt" timestamptz, "occurredGiven" boolean,
       thread text, "threadKey" integer, "threadPosition" integer, speaker text, "externalId" text, "staleReason" text,
       "contentHash" text, length integer, novelty integer, asks boolean, "tellsTime" boolean, author jsonb, change text, "changedBy" jsonb,
       "createdAt" timestamptz, "wordedAt" timestamptz, "updatedAt" timestamptz, "deletedAt" timestamptz, "replacedAt" timestamptz)
     RETURNING doc, id, version`,
    [JSON.stringify(records)],
  );
  const docs = new Map(inserted.map(({ doc, id, version }) => [`${version} ${id}`, doc]));
  return rows.map((row) => ({ ...row, doc: docs.get(`${row.version} ${row.id}`)! }));
}
