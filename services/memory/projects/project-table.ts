import { USER_MODEL, type ProjectIdentity } from '#contracts';
import type { Repositories, Sql, Transaction } from '#platform/database/database';
import { LOCKS } from '#platform/database/locks';
import { StoredProject } from './entities.ts';

export function identityOf({
  id,
  slug,
  owner,
  reviewAgentWrites,
}: Pick<StoredProject, keyof ProjectIdentity>): ProjectIdentity {
  return { id, slug: slug ?? USER_MODEL, owner, reviewAgentWrites };
}

/** Takes the lock under which a new or renamed project claims its name. */
export async function lockNames(sql: Sql): Promise<void> {
  await sql.query('SELECT pg_advisory_xact_lock($1)', [LOCKS.projectNames]);
}

/** Takes the lock under which a project's versions and vectors are written. It returns nothing if the project is gone. */
export async function lockProject(sql: Transaction, id: number): Promise<{ holdsNotes: boolean } | undefined> {
  const [locked] = await sql.query<{ holdsNotes: boolean }>(
    'SELECT parent_id IS NOT NULL AS "holdsNotes" FROM memory.projects WHERE id = $1 FOR NO KEY UPDATE',
    [id],
  );
  return locked;
}

/** Unlike `lockProject`, this also keeps out new rows that refer to the project. */
export async function lockForDeletion(sql: Transaction, id: number): Promise<void> {
  await sql
    .repository(StoredProject)
    .find({ select: { id: true }, where: { id }, lock: { mode: 'pessimistic_write' } });
}

/** Makes each process drop its resident index of the project, since the feed cannot report erased versions. */
export async function invalidateResidentIndexes(sql: Repositories, id: number): Promise<void> {
  await sql.repository(StoredProject).update({ id }, { purgedAt: () => 'clock_timestamp()' });
}
