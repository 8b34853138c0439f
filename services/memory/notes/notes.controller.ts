import { Controller } from '@nestjs/common';
import { In } from 'typeorm';
import {
  actorOf,
  ProblemError,
  requirePrivateData,
  sessionOf,
  type Input,
  type Output,
  type ProjectContext,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { mergedFirst } from '../history/note-commits.ts';
import { redact } from '../memories/redact.ts';
import { currentVersions, toMemory, type VersionRow } from '../memories/version-table.ts';
import { Writes } from '../memories/writes.ts';
import { NoteRetention } from './note-retention.ts';
import { withMarkOf } from '../usage/objections.ts';
import { NoteStores } from './note-stores.ts';
import { deleteNote, eraseNotes, putShared, saveTask } from './note-writes.ts';
import { SessionTask } from './session-task.entity.ts';

/** Lets a person list, share and delete their own session notes. */
@Controller()
export class NotesController {
  constructor(
    private readonly database: Database,
    private readonly retention: NoteRetention,
    private readonly stores: NoteStores,
    private readonly writes: Writes,
  ) {}

  @Handles('listNotes')
  async list({ cursor, limit }: Input<'listNotes'>, context: ProjectContext): Promise<Output<'listNotes'>> {
    const store = await this.stores.own(context);
    if (!store) return { notes: [], total: 0, nextCursor: null, automatic: false };
    await this.retention.dropApproved();
    const all = await mergedFirst(this.database, context.project.id, store.id);
    const start = Number(cursor ?? 0);
    const page = all.slice(start, start + limit);
    const ids = page.map(({ id }) => id);
    const rows = await currentVersions(this.database, store.id, ids);
    const tasks = await this.database.repository(SessionTask).findBy({ storeId: store.id, noteId: In(ids) });
    const notes = page.flatMap(({ id, mergedIn }) => {
      const row = rows.find((note) => note.id === id);
      const proposalId = tasks.find(({ noteId }) => noteId === id)?.proposalId ?? null;
      return row ? { ...toMemory(row), mergedIn, proposalId } : [];
    });
    const nextCursor = start + limit < all.length ? String(start + limit) : null;
    return { notes, total: all.length, nextCursor, automatic: store.sharesNotes };
  }

  @Handles('shareNote')
  async share(
    { id, expectedVersion, ...edit }: Input<'shareNote'>,
    context: ProjectContext,
  ): Promise<Output<'shareNote'>> {
    const store = await this.stores.own(context);
    if (!store) throw noSuchNote(id);
    const { value, redactions } = redact(edit);
    return this.writes.runWithNotes(actorOf(context.caller), context.project, store, async (shared, own) => {
      const tasks = own.sql.repository(SessionTask);
      const [note] = await currentVersions(own.sql, store.id, [id]);
      const task = await tasks.findOneBy({ storeId: store.id, noteId: id });
      if (!note) throw noSuchNote(id);
      if ((expectedVersion ?? note.version) !== note.version)
        throw new ProblemError(
          'version_conflict',
          `${id} has changed since you read it, because its session continued. Read the note again, then share it.`,
        );
      // An imported note has no task.
      const row = await withMarkOf(
        note,
        shared,
        await putShared(shared, task ?? { sharedId: null }, sharedForm(note, value.text)),
      );
      await eraseNotes(own.sql, store.id, [id]);
      if (task) await saveTask(own, { ...task, noteId: null });
      return { ...toMemory(row), ...(redactions > 0 && { redactions }) };
    });
  }

  @Handles('deleteNote')
  async delete({ id }: Input<'deleteNote'>, context: ProjectContext): Promise<Output<'deleteNote'>> {
    const own = await this.stores.ownNote(context, id);
    if (!own) throw noSuchNote(id);
    await this.writes.runAs(actorOf(context.caller), own.store, (writer) => deleteNote(writer, id));
    return { id };
  }

  @Handles('setNoteSharing')
  async setSharing(input: Input<'setNoteSharing'>, context: ProjectContext): Promise<Output<'setNoteSharing'>> {
    requirePrivateData(context);
    await this.stores.setSharing(await this.stores.open(context.project.id, context.caller.person), input.automatic);
    return input;
  }
}

/**
 * Returns what the team gets. If the owner edited the text, names that it lacks are dropped, since they may have been
 * removed on purpose.
 */
function sharedForm(note: VersionRow, text = note.text) {
  const source = sessionOf(note);
  if (!source) return { text, type: note.type, tags: note.tags, occurredAt: note.occurredAt };
  const named = text === note.text ? source.named : source.named?.filter((name) => text.includes(name));
  return {
    text,
    type: note.type,
    occurredAt: note.occurredAt,
    externalId: note.externalId,
    sources: [{ ...source, named }],
  };
}

function noSuchNote(id: string): ProblemError {
  return new ProblemError('not_found', `You have no session note ${id} in this project. "memory share" lists yours.`);
}
