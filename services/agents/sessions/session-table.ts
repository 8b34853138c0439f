import {
  ProblemError,
  type Input,
  type Output,
  type SessionCli,
  type SessionSummary,
  type TranscriptEntry,
} from '#contracts';
import type { Sql } from '#platform/database/database';
import { LOCKS } from '#platform/database/locks';
import type { SessionRecord } from './session-record.ts';

/** Keeps a page of the longest entries to a few megabytes. */
const ENTRIES_PER_PAGE = 200;

export const SESSION_COLUMNS = `key, id, owner, agent_cli AS "agentCli", agent_session_id AS "agentSessionId", record`;

export interface SessionRow {
  key: number;
  id: string;
  owner: string;
  agentCli: SessionCli;
  agentSessionId: string;
  record: SessionRecord;
}

/** Until the transaction ends, nothing else uploads to or erases from this project's sessions. */
export async function lockSessions(sql: Sql, projectId: number): Promise<void> {
  await sql.query('SELECT pg_advisory_xact_lock($1, $2)', [LOCKS.sessions, projectId]);
}

/** By our id or the agent's. Where two people used the same one, this person's comes first. */
export async function findSession(sql: Sql, projectId: number, id: string, person = ''): Promise<SessionRow> {
  const [row] = await sql.query<SessionRow>(
    `SELECT ${SESSION_COLUMNS} FROM agents.sessions
     WHERE project_id = $1 AND (id = $2 OR agent_session_id = $2) AND record IS NOT NULL
     ORDER BY id = $2 DESC, owner = $3 DESC, key LIMIT 1`,
    [projectId, id, person],
  );
  if (!row) throw new ProblemError('not_found', 'The project has no such session. List its sessions to see their ids.');
  return row;
}

export function summaryOf({ id, owner, agentCli, agentSessionId, record }: SessionRow): SessionSummary {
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
  sql: Sql,
  session: SessionRow,
  { cursor, limit }: Input<'readTranscript'>,
): Promise<Output<'readTranscript'>> {
  const rows = await sql.query<{ position: number; entry: TranscriptEntry }>(
    `SELECT position, entry FROM agents.session_entries
     WHERE session_key = $1 AND position > $2::bigint ORDER BY position LIMIT $3`,
    [session.key, cursor ?? 0, Math.min(limit, ENTRIES_PER_PAGE)],
  );
  const last = rows.at(-1)?.position ?? Infinity;
  return {
    session: summaryOf(session),
    entries: rows.map(({ entry }) => entry),
    nextCursor: last < session.record.counts.entries ? String(last) : null,
  };
}
