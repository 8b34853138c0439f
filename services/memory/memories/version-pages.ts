import type { Parameters, Sql } from '#platform/database/database';
import { selectVersions, type VersionRow } from './version-table.ts';

/** A page of long memories ends early, at about this much text. */
const PAGE_BYTES = 4 * 2 ** 20;

interface PageRequest {
  conditions: string[];
  parameters: Parameters;
  by: 'sequence' | 'version';
  order: 'ASC' | 'DESC';
  limit: number;
  cursor?: string | null;
  /** The caller will add each memory's earlier versions, so they count towards the page's size. */
  withHistory?: boolean;
}

export async function pageOfVersions(
  sql: Sql,
  request: PageRequest,
): Promise<{ rows: VersionRow[]; nextCursor: string | null }> {
  const { conditions, parameters, by, order, limit, cursor, withHistory } = request;
  const afterCursor = cursor ? [`v.${by} ${order === 'ASC' ? '>' : '<'} ${parameters.add(cursor)}::bigint`] : [];
  const candidates = await sql.query<{ doc: number; place: number; bytes: number }>(
    `SELECT v.doc, v.${by} AS place, octet_length(v.text)::bigint * ${withHistory ? 'v.version' : '1'} AS bytes FROM memory.versions v
     WHERE ${[...conditions, ...afterCursor].join(' AND ')} ORDER BY v.${by} ${order} LIMIT ${parameters.add(limit + 1)}`,
    parameters.values,
  );
  const page = [];
  let bytes = 0;
  for (const candidate of candidates) {
    if (page.length === limit || bytes >= PAGE_BYTES) break;
    page.push(candidate);
    bytes += candidate.bytes;
  }
  const rows = await selectVersions(sql, `v.doc = ANY ($1) ORDER BY v.${by} ${order}`, [page.map(({ doc }) => doc)]);
  return { rows, nextCursor: page.length < candidates.length ? String(page.at(-1)?.place) : null };
}
