import { isOutage } from '#contracts';

const LONGEST_WAIT_SECONDS = 300;
/** A fault is tried for about four minutes, and an outage of something that the work needs for about a day. */
export const MOST_ATTEMPTS = { fault: 8, outage: 300 };

/** The seconds to wait after this many failed attempts, which double up to five minutes. Null means that the item is parked. */
export function secondsUntilRetry(attempts: number, error: unknown): number | null {
  if (attempts >= MOST_ATTEMPTS[isOutage(error) ? 'outage' : 'fault']) return null;
  return Math.min(2 ** attempts, LONGEST_WAIT_SECONDS);
}
