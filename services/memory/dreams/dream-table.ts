import { Dream, ProblemError, type DreamReceipt, type ProjectIdentity } from '#contracts';
import { NOW, secondsFromNow } from '#platform/database/columns';
import { isoTime, onlyRow, type Repositories, type Sql, type Transaction } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import type { Unparsed } from '../unparsed.ts';
import { DreamFacts, StoredDream } from './entities.ts';

const PLAN_MINUTES = 10;
const RECEIPT_HOURS = 24;
const MAX_PENDING = 8;
const MAX_LISTED = 64;

export type Plan = DreamFacts & Pick<Dream, 'steps'>;

export interface DreamRow {
  dream: Dream;
  windowAfter: number;
}

/**
 * Expiry uses the database's clock, on which replicas agree. `now()` would leave out the time spent waiting for the
 * project's lock.
 */
export async function selectDreams(sql: Sql, projectId: number, id?: string): Promise<DreamRow[]> {
  const rows = await sql.query<Unparsed<Omit<StoredDream, 'projectId'>, 'steps' | 'facts' | 'receipt'>>(
    `SELECT id, status, steps, facts, receipt, window_after AS "windowAfter",
       ${isoTime('created_at')} AS "createdAt", ${isoTime('expires_at')} AS "expiresAt"
     FROM memory.dreams WHERE project_id = $1 AND ($2::text IS NULL OR id = $2) AND expires_at > clock_timestamp()
     ORDER BY created_at DESC LIMIT ${MAX_LISTED}`,
    [projectId, id],
  );
  return rows.map(({ windowAfter, steps, facts, receipt, ...columns }) => ({
    windowAfter,
    dream: {
      ...columns,
      ...parseStored(DreamFacts, facts, 'StoredDream.facts'),
      steps: parseStored(Dream.shape.steps, steps, 'StoredDream.steps'),
      receipt: parseStored(Dream.shape.receipt, receipt, 'StoredDream.receipt'),
    },
  }));
}

/** Locks the plan, so that `eraseExpiredDreams` cannot delete it while it is being decided. */
export async function lockDream(sql: Transaction, projectId: number, id: string): Promise<void> {
  await sql
    .repository(StoredDream)
    .find({ select: { id: true }, where: { projectId, id }, lock: { mode: 'pessimistic_write' } });
}

export async function dreamById(sql: Sql, project: ProjectIdentity, id: string): Promise<DreamRow> {
  const [row] = await selectDreams(sql, project.id, id);
  if (row) return row;
  throw new ProblemError(
    'not_found',
    `There is no plan ${id} in project ${project.slug}. A plan lasts ${PLAN_MINUTES} minutes, and may be lost to a restart or a purge. Dream again for a new one.`,
  );
}

export async function requireRoom(sql: Sql, project: ProjectIdentity): Promise<void> {
  const rows = await sql.query<{ count: number }>(
    `SELECT count(*) FROM memory.dreams WHERE project_id = $1 AND status = 'pending' AND expires_at > now()`,
    [project.id],
  );
  if (onlyRow(rows).count < MAX_PENDING) return;
  throw new ProblemError(
    'conflict',
    `${MAX_PENDING} plans already wait in project ${project.slug}. Confirm or dismiss one first: "memory dream list" shows them.`,
  );
}

export async function insertDream(
  sql: Repositories,
  projectId: number,
  id: string,
  { steps, ...facts }: Plan,
  windowAfter: number,
): Promise<void> {
  await sql.repository(StoredDream).insert({
    projectId,
    id,
    status: steps.length > 0 ? 'pending' : 'empty',
    steps,
    facts,
    windowAfter,
    createdAt: NOW,
    expiresAt: secondsFromNow(PLAN_MINUTES * 60),
  });
}

/** Drops the plan's texts, and keeps the receipt so that a repeated decision gets the same reply. */
export async function settleDream(sql: Repositories, receipt: DreamReceipt): Promise<void> {
  const expiresAt = secondsFromNow(RECEIPT_HOURS * 3600);
  await sql
    .repository(StoredDream)
    .update({ id: receipt.dreamId }, { status: receipt.decision, steps: [], receipt, expiresAt });
}

/** A purge erases every pending plan, since the model may have quoted any memory that it saw. */
export async function erasePendingDreams(sql: Repositories, projectId: number): Promise<void> {
  await sql.repository(StoredDream).delete({ projectId, status: 'pending' });
}

/** Erases expired plans, but skips one that is locked because it is being decided. */
export async function eraseExpiredDreams(sql: Sql): Promise<void> {
  await sql.query(
    `DELETE FROM memory.dreams WHERE id IN (SELECT id FROM memory.dreams WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)`,
  );
}
