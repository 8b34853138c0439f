import { In, LessThan, MoreThan } from 'typeorm';
import { UNKNOWN_PROJECT_ID } from '#contracts';
import type { Repositories } from '#platform/database/database';
import { BacklogEntry } from './entities.ts';

const KEPT_MS = 5 * 60_000;
export const THE_TEAM = '';

export async function setBacklog(
  database: Repositories,
  key: Pick<BacklogEntry, 'projectId' | 'owner' | 'source'>,
  count: number,
): Promise<void> {
  if (key.projectId === UNKNOWN_PROJECT_ID) return;
  const entries = database.repository(BacklogEntry);
  if (count === 0) await entries.delete([key, { projectId: key.projectId, expiresAt: LessThan(new Date()) }]);
  else await entries.upsert({ ...key, count, expiresAt: new Date(Date.now() + KEPT_MS) }, Object.keys(key));
}

/** Counts the team's commits and the sessions of `owner` that have been announced but have not arrived. */
export async function countBacklog(database: Repositories, projectId: number, owner = THE_TEAM): Promise<number> {
  const where = { projectId, owner: In([THE_TEAM, owner]), expiresAt: MoreThan(new Date()) };
  return Number(await database.repository(BacklogEntry).sum('count', where));
}
