import { setTimeout as sleep } from 'node:timers/promises';
import { ProblemError } from '#contracts';
import { secondsFromNow } from '#platform/database/columns';
import type { Database, Sql } from '#platform/database/database';
import { newId } from '#platform/ids';
import { StoredApproval } from './approval.entity.ts';

/** GitHub ends a request after 10 s, so a dead holder's request has finished by the time another takes over. */
const LEASE_SECONDS = 20;
const RENEW_MS = 4000;
const POLL_MS = 250;

/**
 * Lets one attempt at a time work on an approval, across replicas: after missed heartbeats Temporal starts another
 * while the first is still at work. `work` calls `renew` before a step that must not be taken twice, and that throws if
 * this process was suspended for so long that another has taken over.
 */
export async function withLease(
  database: Database,
  approvalId: string,
  work: (renew: () => Promise<void>) => Promise<void>,
): Promise<void> {
  const approvals = database.repository(StoredApproval);
  const held = { id: approvalId, leaseHolder: newId('l') };
  const renew = async (): Promise<void> => {
    const { affected } = await approvals.update(held, { leasedUntil: secondsFromNow(LEASE_SECONDS) });
    if (!affected)
      throw new ProblemError('unavailable', 'Another attempt has taken over the approved action, and will finish it.');
  };

  while (!(await takeIfFree(database, approvalId, held.leaseHolder))) {
    if (!(await approvals.existsBy({ id: approvalId }))) return;
    await sleep(POLL_MS);
  }
  const renewing = setInterval(() => void renew().catch(() => undefined), RENEW_MS);
  try {
    await work(renew);
  } finally {
    clearInterval(renewing);
    // If this fails, the lease expires by itself.
    await approvals.update(held, { leaseHolder: null }).catch(() => undefined);
  }
}

async function takeIfFree(sql: Sql, approvalId: string, holder: string): Promise<boolean> {
  const taken = await sql.query(
    `UPDATE loops.approvals SET lease_holder = $2, leased_until = now() + make_interval(secs => $3)
     WHERE id = $1 AND (lease_holder IS NULL OR leased_until < now()) RETURNING 1`,
    [approvalId, holder, LEASE_SECONDS],
  );
  return taken.length > 0;
}
