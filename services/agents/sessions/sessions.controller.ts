import { Controller } from '@nestjs/common';
import { IsNull, Not } from 'typeorm';
import { ProblemError, requirePrivateData, type Input, type Output, type ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Outbox } from '#platform/bus/outbox';
import { Rpc } from '#platform/bus/rpc';
import { Database, type Repositories } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { append, redactedEntry } from './append.ts';
import { StoredSession } from './entities.ts';
import { eraseSession } from './erasure.ts';
import { AS_SERVICE, NoteQueue } from './note-queue.ts';
import { recordedCommands } from './recorded-commands.ts';
import {
  findSession,
  isUndeleted,
  lockSessions,
  moveSessions,
  summaryOf,
  transcriptPage,
  type UndeletedSession,
} from './session-table.ts';

@Controller()
export class SessionsController {
  constructor(
    private readonly database: Database,
    private readonly outbox: Outbox,
    private readonly notes: NoteQueue,
    private readonly rpc: Rpc,
  ) {}

  @Handles('appendToSession')
  append({ upload }: Input<'appendToSession'>, context: ProjectContext): Promise<Output<'appendToSession'>> {
    const redacted = { ...upload, entries: upload.entries.map(redactedEntry) };
    return this.database.transaction(async (sql) => {
      const { hasFinished, ...reply } = await append(sql, redacted, context);
      const { id: projectId, slug: project } = context.project;
      if (hasFinished) sql.afterCommit(this.notes.wake);
      if (hasFinished)
        await this.outbox.add(sql, {
          type: 'session.finished',
          projectId,
          project,
          memoryIds: [],
          sessionId: reply.id!,
        });
      return reply;
    });
  }

  @Handles('listSessions')
  async list({ cursor, limit }: Input<'listSessions'>, { project }: ProjectContext): Promise<Output<'listSessions'>> {
    const { rows, nextCursor } = await findPage(
      this.database.repository(StoredSession),
      { projectId: project.id, record: Not(IsNull()) },
      { cursor, limit },
    );
    return { sessions: rows.filter(isUndeleted).map(summaryOf), nextCursor };
  }

  @Handles('getSession')
  async get({ id }: Input<'getSession'>, { project, caller }: ProjectContext): Promise<Output<'getSession'>> {
    return summaryOf(await findSession(this.database, project.id, id, caller.person));
  }

  @Handles('readTranscript')
  async read(input: Input<'readTranscript'>, context: ProjectContext): Promise<Output<'readTranscript'>> {
    return transcriptPage(this.database, await ownSession(this.database, input.id, context), input);
  }

  @Handles('deleteSession')
  async delete({ id }: Input<'deleteSession'>, context: ProjectContext): Promise<Output<'deleteSession'>> {
    const { id: sessionId, owner, agentSessionId } = await ownSession(this.database, id, context);
    // The notes are erased first, so that if this fails the session can be deleted again.
    await this.rpc.call('eraseSessionNotes', { projectId: context.project.id, owner, sessionId }, AS_SERVICE);
    await this.rpc.call('forgetAgentSession', { projectId: context.project.id, owner, agentSessionId }, AS_SERVICE);
    return this.database.transaction(async (sql) => {
      await lockSessions(sql, context.project.id);
      const session = await ownSession(sql, id, context);
      await eraseSession(sql, session.key);
      return { id: session.id, erasedEntries: session.record.counts.entries };
    });
  }

  @Handles('notePastSessions')
  async notePast(_input: Input<'notePastSessions'>, context: ProjectContext): Promise<Output<'notePastSessions'>> {
    requirePrivateData(context);
    return { sessions: await this.notes.includePast(context.project.id, context.caller.person) };
  }

  @Handles('countUnreadSessions')
  async countUnread({ projectId, owner }: Input<'countUnreadSessions'>): Promise<Output<'countUnreadSessions'>> {
    return { sessions: await this.notes.countDue(projectId, owner) };
  }

  @Handles('transcriptForService')
  async readForService(input: Input<'transcriptForService'>): Promise<Output<'transcriptForService'>> {
    const session = await findSession(this.database, input.projectId, input.id);
    return {
      ...(await transcriptPage(this.database, session, input)),
      opensUserModel: !session.record.hasLesserUploader,
    };
  }

  @Handles('moveSessions')
  async move({ fromId, toId }: Input<'moveSessions'>): Promise<Output<'moveSessions'>> {
    await this.database.transaction((sql) => moveSessions(sql, fromId, toId));
    return {};
  }

  @Handles('recordedCommands')
  async recorded({ projectId }: Input<'recordedCommands'>): Promise<Output<'recordedCommands'>> {
    return { sessions: await recordedCommands(this.database, projectId) };
  }
}

/** A transcript is as private as a user model, so reading it needs a token that can read the user model. */
async function ownSession(sql: Repositories, id: string, context: ProjectContext): Promise<UndeletedSession> {
  const session = await findSession(sql, context.project.id, id, context.caller.person);
  if (session.owner !== context.caller.person)
    throw new ProblemError('forbidden', `A transcript is its owner's alone, whatever your role. Ask ${session.owner}.`);
  requirePrivateData(context);
  return session;
}
