import { ArrayContains, In } from 'typeorm';
import type { PurgeCounts, PurgeStep, PurgeTarget } from '#contracts';
import type { Database, Repositories, Sql, Transaction } from '../database/database.ts';
import { LOCKS } from '../database/locks.ts';
import { newId } from '../ids.ts';
import { Purge } from './purge.entity.ts';
import { PurgedText } from './purged-text.ts';

const NOTHING_PURGED = new PurgedText([]);

/**
 * Each project's entry keeps the ids of the purges that it was built from. Those are random, so two databases cannot be
 * confused.
 */
const cache = new Map<number, { ids: string; purged: PurgedText }>();

/**
 * Returns the purge's id. It waits for the writes that have called `blockPurges`, so that the sweeps find what those
 * store.
 */
export async function recordPurge(sql: Transaction, target: PurgeTarget, pending: PurgeStep[]): Promise<string> {
  await sql.query('SELECT pg_advisory_xact_lock($1, $2)', [LOCKS.purges, target.projectId]);
  const id = newId('x');
  const createdAt = new Date(target.createdAt);
  await sql.repository(Purge).insert({ ...target, id, pending, createdAt, copies: {}, isLifted: false });
  return id;
}

/** Returns the purged texts that must not be stored in the project again. */
export async function purgedIn(sql: Repositories, projectId: number): Promise<PurgedText> {
  const rows = await sql.query<{ id: string }>(
    'SELECT id FROM platform.purges WHERE project_id = $1 AND NOT is_lifted ORDER BY id',
    [projectId],
  );
  if (rows.length === 0) return NOTHING_PURGED;
  const ids = rows.map(({ id }) => id);
  const cached = cache.get(projectId);
  if (cached?.ids === ids.join()) return cached.purged;
  const purges = await sql.repository(Purge).find({ select: { id: true, digests: true }, where: { id: In(ids) } });
  const purged = new PurgedText(purges);
  cache.set(projectId, { ids: ids.join(), purged });
  return purged;
}

/** Works like `purgedIn`, and also blocks new purges of the project until this transaction ends. */
export async function blockPurges(sql: Transaction, projectId: number): Promise<PurgedText> {
  await sql.query('SELECT pg_advisory_xact_lock_shared($1, $2)', [LOCKS.purges, projectId]);
  return purgedIn(sql, projectId);
}

/** Returns the purges that still need this step, oldest first. */
export function purgesAwaiting(database: Database, step: PurgeStep, projectId?: number): Promise<Purge[]> {
  return database.repository(Purge).find({
    where: { pending: ArrayContains([step]), ...(projectId !== undefined && { projectId }) },
    order: { createdAt: 'ASC' },
  });
}

/** The counts are added up, since two replicas may each have done a part of the step. */
export async function finishStep(sql: Sql, id: string, step: PurgeStep, copies: PurgeCounts = {}): Promise<void> {
  await sql.query(
    `UPDATE platform.purges SET pending = array_remove(pending, $2), copies = copies || coalesce(
       (SELECT jsonb_object_agg(key, value::integer + coalesce((copies->>key)::integer, 0)) FROM jsonb_each_text($3)), '{}')
     WHERE id = $1`,
    [id, step, JSON.stringify(copies)],
  );
}
