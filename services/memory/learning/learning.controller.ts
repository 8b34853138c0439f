import { Controller } from '@nestjs/common';
import { Like } from 'typeorm';
import { actorOf, ProblemError, type Input, type Output, type ProjectContext, type TranscriptEntry } from '#contracts';
import { pages } from '#contracts/client';
import { Handles } from '#platform/bus/handles';
import { Rpc } from '#platform/bus/rpc';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { SavedSettings } from '#platform/saved-settings';
import { redact } from '../memories/redact.ts';
import { toProposal, viewerOf, visibleTo } from '../proposals/proposal-table.ts';
import { StoredProposal } from '../proposals/proposal.entity.ts';
import { LearningSession } from './entities.ts';
import { readRun } from './read-run.ts';
import { Reflector } from './reflector.ts';
import { learningSettings } from './settings.controller.ts';
import { asLearnt, LEARNT } from './staging.ts';

const SESSIONS_SHOWN = 10;

@Controller()
export class LearningController {
  constructor(
    private readonly config: Config,
    private readonly saved: SavedSettings,
    private readonly database: Database,
    private readonly rpc: Rpc,
    private readonly reflector: Reflector,
  ) {}

  @Handles('learningStatus')
  async status(
    _input: Input<'learningStatus'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'learningStatus'>> {
    const rows = await this.database.repository(LearningSession).find({
      where: { projectId: project.id, owner: caller.person },
      order: { updatedAt: 'DESC' },
      take: SESSIONS_SHOWN,
    });
    const sessions = rows.flatMap(({ sessionId, updatedAt, outcome }) =>
      outcome ? { id: sessionId, at: updatedAt, ...outcome, modelCalls: undefined } : [],
    );
    return { ...learningSettings(this.config, this.saved), sessions };
  }

  @Handles('reflect')
  async reflect({ sessionId, entries, llm }: Input<'reflect'>, context: ProjectContext): Promise<Output<'reflect'>> {
    const { project, caller } = context;
    const run = entries
      ? { session: redact(sessionId ?? 'from a file').value, entries }
      : await this.recorded(sessionId ?? (await this.latestSession(context)), context);
    return this.reflector.reflect({
      ...run,
      project,
      owner: caller,
      actor: actorOf(caller),
      usesModel: llm,
      promotes: false,
    });
  }

  @Handles('listReflections')
  async list(
    { status, limit, cursor }: Input<'listReflections'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'listReflections'>> {
    const page = await findPage(
      this.database.repository(StoredProposal),
      {
        projectId: project.id,
        fingerprint: Like(`${LEARNT}%`),
        status: status === 'all' ? null : status,
        privateTo: visibleTo(viewerOf(caller)),
      },
      { cursor, limit },
    );
    return {
      proposals: page.rows.map((row) => asLearnt(toProposal(row), project.slug)),
      nextCursor: page.nextCursor,
    };
  }

  /** Reads the transcript as the caller, so that only a session's owner can reflect on it. */
  private async recorded(
    id: string,
    context: ProjectContext,
  ): Promise<{ session: string; entries: TranscriptEntry[] }> {
    const { session, entries } = await readRun(0, (page) => this.rpc.call('readTranscript', { id, ...page }, context));
    if (session.state === 'working')
      throw new ProblemError(
        'conflict',
        `The agent of session ${session.id} is still at work. Reflect once it has answered.`,
      );
    return { session: session.id, entries };
  }

  private async latestSession(context: ProjectContext): Promise<string> {
    for await (const { sessions } of pages((cursor) =>
      this.rpc.call('listSessions', { limit: 200, cursor }, context),
    )) {
      const own = sessions.filter(({ owner }) => owner === context.caller.person);
      const [latest] = own.sort((a, b) => b.lastActivityAt.localeCompare(a.lastActivityAt));
      if (latest) return latest.id;
    }
    throw new ProblemError(
      'not_found',
      `Project ${context.project.slug} has no recorded session of yours. Give --transcript FILE, or record sessions with "memory watcher enable".`,
    );
  }
}
