import { Injectable, type OnModuleInit } from '@nestjs/common';
import { IsNull, MoreThan, Not } from 'typeorm';
import { TranscriptEntry, type Input } from '#contracts';
import { callerWithoutRole, OWN_NAMES } from '#contracts/access';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Rpc } from '#platform/bus/rpc';
import { NOW } from '#platform/database/columns';
import { Database, onlyRow, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { Retries } from '#platform/queues/retries';
import { QueuedSession } from './entities.ts';
import { isInCheckout } from './session-record.ts';

const QUEUE = { name: 'session_notes', entity: QueuedSession };
const POLL_MS = 15_000;
/** An agent that was killed sends no end, so a session that is silent for this long counts as over. */
const QUIET_MINUTES = 30;
/** If the replica that took a session dies, another takes over after this long. */
const LEASE_SECONDS = 60;
const MAX_ENTRIES = 20_000;
export const AS_SERVICE = { caller: callerWithoutRole(OWN_NAMES.learning) };

interface DueSession extends Pick<
  QueuedSession,
  'key' | 'id' | 'projectId' | 'owner' | 'agentCli' | 'agentSessionId' | 'updatedAt' | 'notesAfter' | 'attempts'
> {
  branch: string | null;
  /** Any upload or deletion changes this, which is how the end of an attempt detects one. */
  dueAt: Date;
}

/**
 * Queues a session for notes, even if it is parked. Call it in the transaction that adds entries or ends the session.
 */
export async function scheduleNotes(sql: Sql, sessionKey: number, hasEnded: boolean): Promise<void> {
  await sql.query(
    'UPDATE agents.sessions SET notes_due_at = clock_timestamp() + make_interval(mins => $2), notes_tries = 0 WHERE key = $1',
    [sessionKey, hasEnded ? 0 : QUIET_MINUTES],
  );
}

/** Hands each session that has ended or gone quiet to the memory service, which makes its notes. */
@Injectable()
export class NoteQueue extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Session notes', POLL_MS, () => this.processNext());

  constructor(
    private readonly database: Database,
    private readonly rpc: Rpc,
    private readonly retries: Retries,
  ) {
    super();
    retries.track(QUEUE);
  }

  onModuleInit(): Promise<void> {
    return this.retries.unpark(QUEUE);
  }

  readonly wake = (): void => this.loop.wake();

  /** Counts the sessions that await notes. One that waits for a retry counts, and a parked one does not. */
  async countDue(projectId: number, owner: string): Promise<number> {
    const rows = await this.database.query<{ count: number }>(
      `SELECT count(*) FROM agents.sessions
       WHERE notes_due_at IS NOT NULL AND (notes_due_at <= now() OR notes_tries > 0)
         AND project_id = $1 AND owner = $2 AND record IS NOT NULL`,
      [projectId, owner],
    );
    return onlyRow(rows).count;
  }

  /** Queues the sessions whose earlier entries were excluded from notes, and returns how many there are. */
  async includePast(projectId: number, owner: string): Promise<number> {
    const { affected = 0 } = await this.database
      .repository(QueuedSession)
      .update(
        { projectId, owner, record: Not(IsNull()), notesAfter: MoreThan(0) },
        { notesAfter: 0, dueAt: NOW, attempts: 0 },
      );
    this.wake();
    return affected;
  }

  private async processNext(): Promise<boolean> {
    const due = await this.leaseNext();
    if (!due) return false;
    await this.sendForNotes(due).then(
      () => this.finish(due),
      (error: unknown) => this.fail(due, error),
    );
    return true;
  }

  /** The due time is cut to milliseconds, so that it can be compared after it has been read as a Date. */
  private async leaseNext(): Promise<DueSession | undefined> {
    const [due] = await this.database.query<DueSession>(
      `UPDATE agents.sessions
       SET notes_leased_until = now() + make_interval(secs => $1), notes_due_at = date_trunc('milliseconds', notes_due_at) WHERE key = (
         SELECT key FROM agents.sessions WHERE notes_due_at <= now() AND notes_leased_until < now() AND record IS NOT NULL
         ORDER BY notes_due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING key, id, project_id AS "projectId", owner, agent_cli AS "agentCli", agent_session_id AS "agentSessionId",
         record->>'branch' AS branch, updated_at AS "updatedAt", notes_after AS "notesAfter", notes_tries AS attempts,
         notes_due_at AS "dueAt"`,
      [LEASE_SECONDS],
    );
    return due;
  }

  private async sendForNotes(due: DueSession): Promise<void> {
    const { id: sessionId, projectId, owner, agentCli, agentSessionId, branch } = due;
    const session = { agentCli, agentSessionId, branch };
    const uploadedAt = due.updatedAt.toISOString();
    const entries = await this.entriesOf(due);
    await this.rpc.call('storeSessionNotes', { projectId, owner, sessionId, session, uploadedAt, entries }, AS_SERVICE);
  }

  /** Clears the due time, unless an upload has set another one in the meantime. */
  private async finish({ key, dueAt }: DueSession): Promise<void> {
    await this.database.query(
      `UPDATE agents.sessions SET notes_due_at = nullif(notes_due_at, $2::timestamptz), notes_tries = 0, notes_leased_until = '-infinity'
       WHERE key = $1`,
      [key, dueAt],
    );
  }

  private async fail({ key, id, projectId, attempts, dueAt }: DueSession, error: unknown): Promise<void> {
    await this.retries.recordFailure(QUEUE, {
      // An upload or a deletion during this attempt has changed the due time, which the retry must not overwrite.
      where: { key, dueAt },
      attempts: attempts + 1,
      work: `Making the notes of session ${id}`,
      projectId,
      error,
    });
    await this.database.repository(QueuedSession).update({ key }, { leasedUntil: NOW });
  }

  /** A tool's output never leaves this service, and neither does a command or a file outside the checkout. */
  private async entriesOf({ key, notesAfter }: DueSession): Promise<Input<'storeSessionNotes'>['entries']> {
    const rows = await this.database.query<{ entry: unknown }>(
      `SELECT entry - 'output' AS entry FROM agents.session_entries WHERE session_key = $1 AND position > $2
       ORDER BY position LIMIT $3`,
      [key, notesAfter, MAX_ENTRIES],
    );
    return rows.map((row) => {
      const entry = parseStored(TranscriptEntry, row.entry, 'SessionEntry.entry');
      return { ...entry, text: entry.kind === 'command' ? '' : entry.text, files: entry.files?.filter(isInCheckout) };
    });
  }
}
