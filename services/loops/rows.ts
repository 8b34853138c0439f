import { redactSecrets } from '#contracts/secrets';

/** For rows that were read with one more than the limit, newest first. */
export function pageOf<Row extends { key: number }>(
  rows: Row[],
  limit: number,
): { rows: Row[]; nextCursor: string | null } {
  return { rows: rows.slice(0, limit), nextCursor: rows[limit] ? String(rows[limit - 1]!.key) : null };
}

/** As JSON, with secrets taken out of every text in it. */
export function redactedJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === 'string' ? redactSecrets(part).text : part));
}
