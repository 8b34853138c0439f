import { isOutage } from '#contracts';

const LONGEST_WAIT_SECONDS = 300;
/** An item is parked at this attempt, which comes after about four minutes. */
export const MAX_ATTEMPTS = 8;

/**
 * Returns the seconds to wait after this many failed attempts, which double up to five minutes, or null if the item is to be
 * parked. An outage never parks an item, because it ends without anyone restarting the service that holds the queue.
 */
export function secondsUntilRetry(attempts: number, error: unknown): number | null {
  if (attempts >= MAX_ATTEMPTS && !isOutage(error)) return null;
  return Math.min(2 ** attempts, LONGEST_WAIT_SECONDS);
}
