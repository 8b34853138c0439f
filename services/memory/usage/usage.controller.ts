import { Controller } from '@nestjs/common';
import { type Input, type Output, type ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { currentVersions } from '../memories/version-table.ts';
import { timeOf } from '../memories/version.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { Projects } from '../projects/projects.ts';
import { SameSubject } from '../subjects/same-subject.ts';
import { recordTelling } from './record-telling.ts';
import { latestTold, staleCause, successorsOf, tallyStale, type FollowUp, type Told } from './stale-tellings.ts';
import { UnansweredPrompts } from './unanswered-prompts.ts';
import {
  CHARACTER_DAYS,
  listHelpful,
  listMarkedWrong,
  listMostTold,
  listNeverTold,
  ownCharacters,
  ownTellings,
  teamCharacters,
  toldThisWeek,
} from './usage-queries.ts';

/** Records and reports what agents were told in a project. */
@Controller()
export class UsageController {
  constructor(
    private readonly database: Database,
    private readonly notes: NoteStores,
    private readonly projects: Projects,
    private readonly prompts: UnansweredPrompts,
    private readonly subjects: SameSubject,
  ) {}

  @Handles('recordTelling')
  async record({ telling }: Input<'recordTelling'>, context: ProjectContext): Promise<Output<'recordTelling'>> {
    const privateHolders = telling.memories.every((memory) => memory.private === false)
      ? []
      : [...(await this.noteStoreIds(context)), ...(await this.projects.userModelIds(context.caller))];
    await this.database.transaction((sql) => recordTelling(sql, telling, context, privateHolders));
    return {};
  }

  @Handles('listTellings')
  list(input: Input<'listTellings'>, context: ProjectContext): Promise<Output<'listTellings'>> {
    return ownTellings(this.database, input, context);
  }

  @Handles('projectUsage')
  async ofProject({ limit }: Input<'projectUsage'>, context: ProjectContext): Promise<Output<'projectUsage'>> {
    const { database } = this;
    const projectId = context.project.id;
    const withNotes = [projectId, ...(await this.noteStoreIds(context))];
    const [mostTold, neverTold, markedWrong, yours, team, unansweredPrompts] = await Promise.all([
      listMostTold(database, withNotes, limit),
      listNeverTold(database, [projectId], limit),
      listMarkedWrong(database, withNotes, limit),
      ownCharacters(database, context),
      teamCharacters(database, projectId),
      this.prompts.own(context, limit),
    ]);
    return { mostTold, neverTold, markedWrong, characters: { days: CHARACTER_DAYS, yours, team }, unansweredPrompts };
  }

  @Handles('usageThisWeek')
  async thisWeek(_input: Input<'usageThisWeek'>, context: ProjectContext): Promise<Output<'usageThisWeek'>> {
    const holders = [context.project.id, ...(await this.noteStoreIds(context))];
    return {
      ...(await toldThisWeek(this.database, context.project.id, holders)),
      helpful: await listHelpful(this.database, holders, 5),
    };
  }

  @Handles('countStaleTellings')
  async countStale(
    _input: Input<'countStaleTellings'>,
    { project }: ProjectContext,
  ): Promise<Output<'countStaleTellings'>> {
    const told = await latestTold(this.database, project.id);
    const ids = [...new Set(told.map(({ id }) => id))];
    const successors = await successorsOf(this.database, project.id, ids);
    const later = await this.laterNotes(project.id, ids);
    const causeOf = (one: Told) =>
      staleCause(
        one,
        successors.filter(({ of }) => of === one.id),
        later.get(one.id) ?? [],
      );
    return tallyStale(told.map((one) => ({ id: one.id, cause: causeOf(one) })));
  }

  @Handles('forgetPrompts')
  async forgetPrompts(_input: Input<'forgetPrompts'>, context: ProjectContext): Promise<Output<'forgetPrompts'>> {
    const { caller, project } = context;
    return { erased: caller.userModel ? await this.prompts.erase({ projectId: project.id, owner: caller.person }) : 0 };
  }

  @Handles('forgetAgentSession')
  async forgetSession(session: Input<'forgetAgentSession'>): Promise<Output<'forgetAgentSession'>> {
    await this.prompts.erase(session);
    return {};
  }

  /** Looks up one memory at a time, so that searches are served in between. */
  private async laterNotes(projectId: number, ids: string[]): Promise<Map<string, FollowUp[]>> {
    const later = new Map<string, FollowUp[]>();
    for (const row of await currentVersions(this.database, projectId, ids)) {
      const notes = (await this.subjects.laterThan([row], { projectIds: [projectId] })).get(row.doc) ?? [];
      later.set(
        row.id,
        notes.map((note) => ({ id: note.id, occurredAt: timeOf(note) })),
      );
    }
    return later;
  }

  private async noteStoreIds(context: ProjectContext): Promise<number[]> {
    const store = await this.notes.own(context);
    return store ? [store.id] : [];
  }
}
