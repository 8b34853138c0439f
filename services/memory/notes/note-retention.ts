import { Injectable } from '@nestjs/common';
import { LessThan } from 'typeorm';
import type { Actor } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Config, type Settings } from '#platform/config';
import { Database } from '#platform/database/database';
import { USUAL_SESSION_DAYS } from '#platform/settings';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { Writes } from '../memories/writes.ts';
import { NoteStores } from './note-stores.ts';
import { eraseNote, saveTask } from './note-writes.ts';
import { SessionTask } from './session-task.entity.ts';

const POLL_MS = 60_000;
const DAY_MS = 86_400_000;
const BATCH = 50;
const ACTOR: Actor = { kind: 'system', name: 'retention' };

type TaskKey = Pick<SessionTask, 'storeId' | 'sessionId' | 'taskKey'>;

/**
 * If transcripts are kept for less than the default time, notes are kept no longer, since they quote the same words.
 */
export function noteDays({ MEMORY_NOTE_DAYS: notes, MEMORY_SESSION_DAYS: sessions }: Settings): number {
  return sessions < USUAL_SESSION_DAYS ? Math.min(notes, sessions) : notes;
}

/** Erases notes when they expire, or once the project has approved a shared copy. */
@Injectable()
export class NoteRetention extends BackgroundService {
  protected readonly loop = new BackgroundLoop('Note retention', POLL_MS, async () => {
    await this.dropApproved();
    return this.eraseOld();
  });

  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly stores: NoteStores,
    private readonly writes: Writes,
  ) {
    super();
  }

  async dropApproved(): Promise<void> {
    const approved = await this.database.query<TaskKey & { sharedId: string; text: string }>(
      `SELECT store_id AS "storeId", session_id AS "sessionId", task_key AS "taskKey",
         memory_ids[1] AS "sharedId", action->'memory'->>'text' AS text
       FROM memory.session_tasks JOIN memory.proposals ON id = proposal_id WHERE status = 'approved'`,
    );
    for (const { sharedId, text, ...key } of approved) {
      await this.change(key, async (own, task) => {
        // If the task continued after it was proposed, its note says more than the project's copy, and is kept.
        if (task.noteId && (await own.current(task.noteId)).text === text) await eraseNote(own, task);
        await saveTask(own, { ...task, sharedId, proposalId: null });
      });
    }
  }

  private async eraseOld(): Promise<boolean> {
    const limit = new Date(Date.now() - noteDays(this.config.settings) * DAY_MS);
    const old = await this.database
      .repository(SessionTask)
      .find({ where: { uploadedAt: LessThan(limit) }, take: BATCH });
    for (const { storeId, sessionId, taskKey } of old) {
      const key = { storeId, sessionId, taskKey };
      await this.change(key, async (own, task) => {
        if (task.uploadedAt >= limit) return;
        await eraseNote(own, task);
        await own.sql.repository(SessionTask).delete(key);
      });
    }
    return old.length === BATCH;
  }

  /** Reads the task again under its store's lock. */
  private async change(
    { storeId, sessionId, taskKey }: TaskKey,
    work: (own: ProjectWriter, task: SessionTask) => Promise<void>,
  ): Promise<void> {
    const store = await this.stores.byId(storeId);
    if (!store) return;
    await this.writes.runAs(ACTOR, store, async (own) => {
      const task = await own.sql.repository(SessionTask).findOneBy({ storeId, sessionId, taskKey });
      if (task) await work(own, task);
    });
  }
}
