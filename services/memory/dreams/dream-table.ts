import { ProblemError, type Dream, type DreamReceipt, type ProjectIdentity } from '#contracts';
import { isoTime, onlyRow, type Sql } from '#platform/database/database';

const PLAN_MINUTES = 10;
const RECEIPT_HOURS = 24;
const MOST_PENDING = 8;
const MOST_LISTED = 64;

export type Plan = Pick<Dream, 'steps' | 'examined' | 'deferred' | 'discarded' | 'model' | 'tokens' | 'author'>;

export interface DreamRow {
  dream: Dream;
  windowAfter: number;
}

/** Times are the database's, so that replicas agree on them. `now()` would not count a wait for the project's lock. */
export function selectDreams(sql: Sql, projectId: number, id?: string): Promise<DreamRow[]> {
  return sql.query<DreamRow>(
    `SELECT window_after AS "windowAfter", facts || jsonb_build_object('id', id, 'status', status, 'steps', steps, 'receipt', receipt,
       'createdAt', ${isoTime('created_at')}, 'expiresAt', ${isoTime('expires_at')}) AS dream
     FROM memory.dreams WHERE project_id = $1 AND ($2::text IS NULL OR id = $2) AND expires_at > clock_timestamp()
     ORDER BY created_at DESC LIMIT ${MOST_LISTED}`,
    [projectId, id],
  );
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
  if (onlyRow(rows).count < MOST_PENDING) return;
  throw new ProblemError(
    'conflict',
    `${MOST_PENDING} plans already wait in project ${project.slug}. Confirm or dismiss one first: "memory dream list" shows them.`,
  );
}

export async function insertDream(
  sql: Sql,
  projectId: number,
  id: string,
  { steps, ...facts }: Plan,
  windowAfter: number,
): Promise<void> {
  await sql.query(
    `INSERT INTO memory.dreams (project_id, id, status, steps, facts, window_after, created_at, expires_at)
     VALUES ($1, $2, $3, $4, $5, $6, now(), now() + interval '${PLAN_MINUTES} minutes')`,
    [projectId, id, steps.length > 0 ? 'pending' : 'empty', JSON.stringify(steps), JSON.stringify(facts), windowAfter],
  );
}

/** Drops the plan's texts, and keeps the receipt for whoever repeats the decision. */
export async function settleDream(sql: Sql, receipt: DreamReceipt): Promise<void> {
  await sql.query(
    `UPDATE memory.dreams SET status = $2, steps = '[]', receipt = $3, expires_at = now() + interval '${RECEIPT_HOURS} hours' WHERE id = $1`,
    [receipt.dreamId, receipt.decision, JSON.stringify(receipt)],
  );
}

/** All of them, since a model may have quoted any memory that it saw. */
export async function erasePendingDreams(sql: Sql, projectId: number): Promise<void> {
  await sql.query(`DELETE FROM memory.dreams WHERE project_id = $1 AND status = 'pending'`, [projectId]);
}

/** Passes over a plan that is being decided at its last moment. */
export async function eraseExpiredDreams(sql: Sql): Promise<void> {
  await sql.query(
    `DELETE FROM memory.dreams WHERE id IN (SELECT id FROM memory.dreams WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)`,
  );
}
