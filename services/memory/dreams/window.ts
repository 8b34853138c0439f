import type { Repositories } from '#platform/database/database';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { byArrival } from '../memories/version.ts';
import { DreamProgress } from './entities.ts';

const WINDOW = { memories: 200, bytes: 256 * 1024 };
export const MAX_TEXT_BYTES = 8 * 1024;

/** A window holds the memories that one dream looks at. `after` and `through` are sequence numbers in the project. */
export interface Window {
  memories: VersionRow[];
  tooLong: number;
  bytes: number;
  after: number;
  through: number;
}

/** Continues where the last dream ended, and wraps round to the project's first memory. */
export async function nextWindow(sql: Repositories, projectId: number): Promise<Window> {
  const after = (await sql.repository(DreamProgress).findOneBy({ projectId }))?.windowAfter ?? 0;
  const read = (side: 'ahead' | 'behind', limit: number): Promise<{ doc: number; sequence: number; bytes: number }[]> =>
    sql.query(
      `SELECT doc, sequence, octet_length(text) AS bytes FROM memory.versions
       WHERE project_id = $1 AND sequence ${side === 'ahead' ? '>' : '<='} $2 AND replaced_at IS NULL AND status = 'active' ORDER BY sequence LIMIT $3`,
      [projectId, after, limit],
    );
  const ahead = await read('ahead', WINDOW.memories);
  const window = { tooLong: 0, bytes: 0, after, through: after };
  const docs = [];
  for (const { doc, sequence, bytes } of [...ahead, ...(await read('behind', WINDOW.memories - ahead.length))]) {
    if (bytes > MAX_TEXT_BYTES) window.tooLong++;
    else if (window.bytes + bytes > WINDOW.bytes) break;
    else {
      docs.push(doc);
      window.bytes += bytes;
    }
    window.through = sequence;
  }
  return { ...window, memories: (await versionsByDoc(sql, docs)).sort(byArrival) };
}

export async function moveWindow(sql: Repositories, projectId: number, after: number): Promise<void> {
  await sql.repository(DreamProgress).upsert({ projectId, windowAfter: after }, ['projectId']);
}
