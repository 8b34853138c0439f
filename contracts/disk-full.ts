import { hasCode, ProblemError } from './errors.ts';

/** This is Postgres's SQLSTATE for a full disk. */
export const DISK_FULL_STATE = '53100';

/** The embedded store refuses writes when less than this is free. It is room for two segments of Postgres's log. */
export const DISK_RESERVE_BYTES = 32 * 2 ** 20;

const MESSAGE =
  'The disk is full, so nothing can be written. What is stored is intact. Free some space and try again; nothing needs a restart.';

export const diskFull = (): ProblemError => new ProblemError('unavailable', MESSAGE);

export function isDiskFull(error: unknown): boolean {
  return (
    ['ENOSPC', 'EDQUOT', DISK_FULL_STATE].some((code) => hasCode(error, code)) ||
    (error instanceof Error && error.message === MESSAGE)
  );
}

/** Pass this to `.catch` on an optional write, so that a full disk does not fail a read. */
export function unlessDiskFull(error: unknown): void {
  if (!isDiskFull(error)) throw error;
}
