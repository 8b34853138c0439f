import { MoreThan } from 'typeorm';
import { ProblemError, type Input, type Output, type SessionState, type SessionSummary } from '#contracts';
import type { Repositories, Sql, Transaction } from '#platform/database/database';
import { LOCKS } from '#platform/database/locks';
import { SessionEntry, StoredSession } from './entities.ts';
import type { SessionRecord } from './session-record.ts';

/** This keeps a page of the longest entries to a few megabytes. */
const ENTRIES_PER_PAGE = 200;
/** A cursor may exceed this, the largest value that Postgres accepts for an integer column. */
const MAX_POSITION = 2 ** 31 - 1;

/** This is a session that its owner has not deleted. */
export type UndeletedSession = StoredSession & { record: SessionRecord };

export const isUndeleted = (session: StoredSession): session is UndeletedSession => session.record !== null;

/** Until the transaction ends, nothing else uploads to or erases from this project's sessions. */
export async function lockSessions(sql: Sql, projectId: number): Promise<void> {
  await sql.query('SELECT pg_advisory_xact_lock($1, $2)', [LOCKS.sessions, projectId]);
}

/** Finds a session by our id or the agent's. If two people used the same agent id, `person`'s session is preferred. */
export async function findSession(
  sql: Repositories,
  projectId: number,
  id: string,
  person = '',
): Promise<UndeletedSession> {
  const rows = await sql.repository(StoredSession).find({
    where: [
      { projectId, id },
      { projectId, agentSessionId: id },
    ],
    order: { key: 'ASC' },
  });
  const kept = rows.filter(isUndeleted);
  const session = kept.find((each) => each.id === id) ?? kept.find(({ owner }) => owner === person) ?? kept[0];
  if (!session)
    throw new ProblemError('not_found', 'The project has no such session. List its sessions to see their ids.');
  return session;
}

export async function countSessionsByState(sql: Sql, projectId: number): Promise<Record<SessionState, number>> {
  const rows = await sql.query<{ state: SessionState; count: number }>(
    `SELECT CASE WHEN record->>'finishedAt' IS NULL THEN record->>'state' ELSE 'done' END AS state, count(*)
     FROM agents.sessions WHERE project_id = $1 AND record IS NOT NULL GROUP BY 1`,
    [projectId],
  );
  const counts = { working: 0, waiting: 0, done: 0 };
  for (const { state, count } of rows) counts[state] = count;
  return counts;
}

/** Moves sessions to another project, except those that it already has. */
export async function moveSessions(sql: Transaction, fromId: number, toId: number): Promise<void> {
  for (const projectId of [fromId, toId].sort((a, b) => a - b)) await lockSessions(sql, projectId);
  await sql.query(
    `UPDATE agents.sessions old SET project_id = $2 WHERE project_id = $1 AND NOT EXISTS (SELECT FROM agents.sessions
       WHERE (project_id, agent_session_id, agent_cli, owner) = ($2, old.agent_session_id, old.agent_cli, old.owner))`,
    [fromId, toId],
  );
}

export function summaryOf({ id, owner, agentCli, agentSessionId, record }: UndeletedSession): SessionSummary {
  const { hostname, model, branch, files, startedAt, lastActivityAt, finishedAt, tokens } = record;
  return {
    id,
    owner,
    agentCli,
    agentSessionId,
    hostname,
    model,
    branch,
    files,
    startedAt,
    lastActivityAt,
    finishedAt,
    state: finishedAt ? 'done' : record.state,
    tokens: { ...tokens, total: tokens.input + tokens.cacheRead + tokens.cacheWrite + tokens.output },
    counts: { ...record.counts, subagents: record.received.filter(([file]) => file !== '').length },
  };
}

export async function transcriptPage(
  sql: Repositories,
  session: UndeletedSession,
  { cursor, limit }: Input<'readTranscript'>,
): Promise<Output<'readTranscript'>> {
  const rows = await sql.repository(SessionEntry).find({
    where: { sessionKey: session.key, position: MoreThan(Math.min(Number(cursor ?? 0), MAX_POSITION)) },
    order: { position: 'ASC' },
    take: Math.min(limit, ENTRIES_PER_PAGE),
  });
  const last = rows.at(-1)?.position ?? Infinity;
  return {
    session: summaryOf(session),
    entries: rows.map(({ entry }) => entry),
    nextCursor: last < session.record.counts.entries ? String(last) : null,
  };
}
