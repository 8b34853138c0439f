/** For rows that were read with one more than the limit, newest first. */
export function pageOf<Row extends { key: number }>(
  rows: Row[],
  limit: number,
): { rows: Row[]; nextCursor: string | null } {
  return { rows: rows.slice(0, limit), nextCursor: rows[limit] ? String(rows[limit - 1]!.key) : null };
}
