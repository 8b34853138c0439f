import { IsNull, Not } from 'typeorm';
import { TranscriptEntry, type Output } from '#contracts';
import { commandsIn, complaintIn, type Step } from '#contracts/commands';
import type { Repositories, Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { StoredSession } from './entities.ts';

const MAX_SESSIONS = 100;
const MAX_STEPS_PER_SESSION = 500;

/** A transcript is private, so this returns only what could be a step of a recipe: no prompt, reply or edited text. */
export async function recordedCommands(
  sql: Repositories,
  projectId: number,
): Promise<Output<'recordedCommands'>['sessions']> {
  const latest = await sql.repository(StoredSession).find({
    select: { key: true, id: true, owner: true },
    where: { projectId, record: Not(IsNull()) },
    order: { key: 'DESC' },
    take: MAX_SESSIONS,
  });
  const sessions = [];
  for (const { key, id, owner } of latest)
    sessions.push({ id, owner, entries: (await lastCommandsAndEdits(sql, key)).flatMap(stepOf) });
  return sessions;
}

/** Returns the entries oldest first. Only those that failed include their output. */
async function lastCommandsAndEdits(sql: Sql, sessionKey: number): Promise<TranscriptEntry[]> {
  const rows = await sql.query<{ entry: unknown }>(
    `SELECT CASE WHEN entry->>'outcome' = 'failed' THEN entry ELSE entry - 'output' END AS entry FROM agents.session_entries
     WHERE session_key = $1 AND entry->>'kind' IN ('command', 'edit') ORDER BY position DESC LIMIT $2`,
    [sessionKey, MAX_STEPS_PER_SESSION],
  );
  return rows.reverse().map(({ entry }) => parseStored(TranscriptEntry, entry, 'SessionEntry.entry'));
}

function stepOf({ id, kind, text, outcome, output, files }: TranscriptEntry): Step[] {
  if (kind === 'edit') return [{ id, kind, text: '', outcome, files }];
  return commandsIn(text).length > 0 ? [{ id, kind, text, outcome, output: complaintIn(output) ?? undefined }] : [];
}
