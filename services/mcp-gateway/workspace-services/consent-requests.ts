import type { Sql } from '#platform/database/database';
import type { ConsentRequest } from './entities.ts';

/** The database's clock decides, so that a request expires at the same moment on every replica. */
const IS_PENDING = `status = 'pending' AND expires_at > now()`;
const NO_SECRETS = 'state_hash = NULL, sealed = NULL';

interface PendingRequest {
  id: string;
  person: string;
  sealed: string;
}

/** Replaces the person's last request, unless that is still pending, and returns whether it did. */
export async function beginRequest(sql: Sql, person: string, id: string, seconds: number): Promise<boolean> {
  const begun = await sql.query(
    `INSERT INTO gateway.enrollments AS old (person, id, status, expires_at)
     VALUES ($1, $2, 'pending', now() + make_interval(secs => $3))
     ON CONFLICT (person) DO UPDATE
       SET id = $2, status = 'pending', reason = NULL, expires_at = excluded.expires_at, ${NO_SECRETS}
       WHERE old.status <> 'pending' OR old.expires_at <= now()
     RETURNING 1`,
    [person, id, seconds],
  );
  return begun.length > 0;
}

export async function lockPendingRequest(sql: Sql, stateHash: string): Promise<PendingRequest | undefined> {
  const [request] = await sql.query<PendingRequest>(
    `SELECT id, person, sealed FROM gateway.enrollments WHERE state_hash = $1 AND ${IS_PENDING} FOR UPDATE`,
    [stateHash],
  );
  return request;
}

/** Finds the request that awaits this state, and forgets the state, so that only one caller gets the request. */
export async function consumeState(sql: Sql, stateHash: string): Promise<PendingRequest | undefined> {
  const [request] = await sql.query<PendingRequest>(
    `UPDATE gateway.enrollments SET state_hash = NULL WHERE state_hash = $1 AND ${IS_PENDING} RETURNING id, person, sealed`,
    [stateHash],
  );
  return request;
}

/** Returns false if the request was cancelled, or expired, while a service was being called. */
export async function saveProgress(sql: Sql, id: string, stateHash: string, sealed: string): Promise<boolean> {
  const saved = await sql.query(
    `UPDATE gateway.enrollments SET state_hash = $2, sealed = $3 WHERE id = $1 AND ${IS_PENDING} RETURNING 1`,
    [id, stateHash, sealed],
  );
  return saved.length > 0;
}

/** Returns false if the request was cancelled, or expired, while a service was being called. */
export async function endRequest(
  sql: Sql,
  id: string,
  status: ConsentRequest['status'],
  reason: string | null = null,
): Promise<boolean> {
  const ended = await sql.query(
    `UPDATE gateway.enrollments SET status = $2, reason = $3, ${NO_SECRETS} WHERE id = $1 AND ${IS_PENDING} RETURNING 1`,
    [id, status, reason],
  );
  return ended.length > 0;
}

/** Cancels the person's pending request and returns whether there was one. With an `id`, it must be that request. */
export async function cancelRequest(sql: Sql, person: string, id?: string): Promise<boolean> {
  const cancelled = await sql.query(
    `UPDATE gateway.enrollments SET status = 'cancelled', ${NO_SECRETS}
     WHERE person = $1 AND id = coalesce($2, id) AND ${IS_PENDING} RETURNING 1`,
    [person, id],
  );
  return cancelled.length > 0;
}

export async function expireOverdueRequests(sql: Sql): Promise<void> {
  await sql.query(
    `UPDATE gateway.enrollments SET status = 'expired', ${NO_SECRETS} WHERE status = 'pending' AND expires_at <= now()`,
  );
}
