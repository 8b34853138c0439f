import type { Sql } from '#platform/database/database';
import { selectVersions, type VersionRow } from '../memories/version-table.ts';

const WINDOW = { memories: 200, bytes: 256 * 1024 };
export const LONGEST_TEXT_BYTES = 8 * 1024;

/** The memories that one dream looks at. Places are in the project's order of arrival. */
export interface Window {
  memories: VersionRow[];
  tooLong: number;
  bytes: number;
  after: number;
  through: number;
}

/** Goes on where the last dream ended, and round to the start. */
export async function nextWindow(sql: Sql, projectId: number): Promise<Window> {
  const [{ after } = { after: 0 }] = await sql.query<{ after: number }>(
    'SELECT window_after AS after FROM memory.dream_progress WHERE project_id = $1',
    [projectId],
  );
  const read = (side: '>' | '<=', limit: number): Promise<{ doc: number; sequence: number; bytes: number }[]> =>
    sql.query(
      `SELECT doc, sequence, octet_length(text) AS bytes FROM memory.versions
       WHERE project_id = $1 AND sequence ${side} $2 AND replaced_at IS NULL AND status = 'active' ORDER BY sequence LIMIT $3`,
      [projectId, after, limit],
    );
  const ahead = await read('>', WINDOW.memories);
  const window = { tooLong: 0, bytes: 0, after, through: after };
  const docs = [];
  for (const { doc, sequence, bytes } of [...ahead, ...(await read('<=', WINDOW.memories - ahead.length))]) {
    if (bytes > LONGEST_TEXT_BYTES) window.tooLong++;
    else if (window.bytes + bytes > WINDOW.bytes) break;
    else {
      docs.push(doc);
      window.bytes += bytes;
    }
    window.through = sequence;
  }
  return { ...window, memories: await selectVersions(sql, 'v.doc = ANY ($1) ORDER BY v.sequence', [docs]) };
}

export async function moveWindow(sql: Sql, projectId: number, after: number): Promise<void> {
  await sql.query(
    `INSERT INTO memory.dream_progress (project_id, window_after) VALUES ($1, $2)
     ON CONFLICT (project_id) DO UPDATE SET window_after = $2`,
    [projectId, after],
  );
}
